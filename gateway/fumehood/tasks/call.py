from dataclasses import dataclass

from ..tools import Arguments


@dataclass(frozen=True)
class Call:
    """A call as it was asked for, by the caller or by the model."""

    id: str
    tool: str
    arguments: Arguments
    unreadable: str | None = None
    """Why a model's arguments could not be read, if so."""
