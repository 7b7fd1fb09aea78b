"""The Python client for a fumehood gateway."""

from .blocking import AgentClient
from .client import AsyncAgentClient, url_path
from .errors import (
    ConnectionLostError,
    ConnectTimeoutError,
    FumehoodError,
    FumehoodTimeoutError,
    IdleTimeoutError,
    IncompatibleError,
    ToolTimeoutError,
    TotalTimeoutError,
)
from .events import Event
from .results import CallResult, TaskResult

__all__ = [
    "AgentClient",
    "AsyncAgentClient",
    "CallResult",
    "ConnectTimeoutError",
    "ConnectionLostError",
    "Event",
    "FumehoodError",
    "FumehoodTimeoutError",
    "IdleTimeoutError",
    "IncompatibleError",
    "TaskResult",
    "ToolTimeoutError",
    "TotalTimeoutError",
    "url_path",
]
