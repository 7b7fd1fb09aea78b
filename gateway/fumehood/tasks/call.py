from dataclasses import dataclass

from ..tools import Arguments


@dataclass(frozen=True)
class Call:
    """A call as it was asked for, by the caller or by the model."""

    id: str
    tool: str
    arguments: Arguments
    http_allowlist: list[str] | None = None
    secrets: list[str] | None = None
    unreadable: str | None = None
    """Why a model's arguments could not be read, if so."""
