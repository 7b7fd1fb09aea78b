"""The Python client for a fumehood gateway."""

from .client import AgentClient, CallResult, url_path
from .errors import FumehoodError
from .events import Event

__all__ = ["AgentClient", "CallResult", "Event", "FumehoodError", "url_path"]
