"""All that a provider has to do: turn a `Request` into a stream that ends with one `Turn`."""

from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NotRequired, Protocol, TypedDict

from ..settings import ModelSettings
from ..tools import Tool


class ModelCall(TypedDict):
    id: str
    name: str
    arguments: str
    """JSON, as the model wrote it. It may be empty or broken."""
    carry: NotRequired[dict[str, Any]]


class Message(TypedDict):
    role: Literal["user", "assistant", "tool"]
    content: str
    calls: NotRequired[list[ModelCall]]
    call_id: NotRequired[str]
    is_error: NotRequired[bool]
    carry: NotRequired[dict[str, Any]]
    """What a provider must send back unchanged, under that provider's name."""


@dataclass(frozen=True, slots=True)
class Request:
    messages: Sequence[Message]
    tools: Sequence[Tool]
    connect_seconds: float


@dataclass(frozen=True, slots=True)
class Token:
    text: str


@dataclass(frozen=True, slots=True)
class Thought:
    text: str


@dataclass(frozen=True, slots=True)
class Turn:
    content: str
    calls: list[ModelCall] = field(default_factory=list)
    input_tokens: int = 0
    output_tokens: int = 0
    is_cut_off: bool = False
    carry: dict[str, Any] = field(default_factory=dict)


Delta = Token | Thought | Turn | int
"""A number is a sign of life: that many characters arrived, with nothing to show yet."""


@dataclass(frozen=True)
class ProviderConfig:
    model: ModelSettings
    data_directory: Path
    api_key: str | None = field(repr=False)

    def without_key(self, message: str) -> str:
        """A server may quote the key that it refuses."""
        return message.replace(self.api_key, "[the key]") if self.api_key else message


class Provider(Protocol):
    def __init__(self, config: ProviderConfig) -> None: ...

    def stream(self, request: Request) -> AsyncGenerator[Delta, None]:
        """Closing or cancelling the generator must end the request. It must not retry."""


class ModelError(Exception):
    def __init__(self, message: str, may_pass: bool = False, retry_after: float = 0) -> None:
        super().__init__(message)
        self.may_pass = may_pass
        self.retry_after = retry_after


class ConnectTimeoutError(ModelError):
    pass
