"""Model providers. Another package adds one under the entry point group `fumehood.providers`."""

from .protocol import (
    ConnectTimeoutError,
    Delta,
    Message,
    ModelCall,
    ModelError,
    Provider,
    ProviderConfig,
    Request,
    Thought,
    Token,
    Turn,
)
from .registry import Models

__all__ = [
    "ConnectTimeoutError",
    "Delta",
    "Message",
    "ModelCall",
    "ModelError",
    "Models",
    "Provider",
    "ProviderConfig",
    "Request",
    "Thought",
    "Token",
    "Turn",
]
