"""What a caller can be told has gone wrong."""

from typing import Literal

Code = Literal[
    "busy",
    "cancelled",
    "conflict",
    "denied",
    "engine_unavailable",
    "forbidden",
    "internal",
    "interrupted",
    "invalid_request",
    "log_damaged",
    "log_unavailable",
    "max_steps",
    "model_error",
    "no_model",
    "not_found",
    "storage_full",
    "storage_unavailable",
    "timeout",
    "too_large",
    "unauthenticated",
]
Stage = Literal["connect", "idle", "total"]


class GatewayError(Exception):
    """The message names the cause and, where there is one, the remedy."""

    def __init__(self, code: Code, message: str, stage: Stage | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.stage = stage


class StartError(Exception):
    """The gateway cannot start. The message is written for the operator."""
