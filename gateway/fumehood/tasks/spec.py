"""A task, as a caller asks for it."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    PositiveInt,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticCustomError

from ..egress.hosts import Hosts
from ..names import VARIABLE_NAME
from ..parsing import Strict
from ..settings.model import Cpus, MemoryMb
from ..tools.builtin import CText

SESSION_ID = r"^[A-Za-z0-9_][A-Za-z0-9_.:@-]{0,127}$"
IdempotencyKey = Annotated[str, Field(max_length=256)]

_Name = Annotated[str, Field(min_length=1, max_length=128)]
_Names = Annotated[list[_Name], Field(max_length=256)]
_Variable = Annotated[str, Field(pattern=f"^{VARIABLE_NAME}$")]
_Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
_Secrets = Annotated[list[_Name], Field(max_length=32)]


class CallSpec(Strict):
    """Its `secrets` and `http_allowlist` narrow the task's."""

    name: _Name
    arguments: dict[str, Any] = Field(default_factory=dict)
    secrets: _Secrets | None = None
    http_allowlist: Hosts | None = None


class SandboxSpec(Strict):
    mode: Literal["docker"] = "docker"
    read_only_root: Literal[True] = True
    network_policy: Literal["localhost_only", "none"] = "localhost_only"
    http_allowlist: Hosts = Field(default_factory=list)
    image: _Name = "default"
    memory_mb: MemoryMb | None = None
    cpus: Cpus | None = None
    scope: Literal["call", "task"] = "call"
    read_only_workspace: bool = False

    @field_validator("mode", "read_only_root", mode="before")
    @classmethod
    def _refuse_loosening(cls, value: object) -> object:
        if value is not True and value != "docker":
            raise PydanticCustomError("loosening", "the sandbox cannot be loosened; leave this out")
        return value


class TimeoutSpec(Strict):
    connect_ms: PositiveInt | None = None
    idle_ms: PositiveInt | None = None
    total_ms: PositiveInt | None = None
    tool_ms: PositiveInt | None = None


class TaskSpec(Strict):
    """Give `input` for the model to work on, or `calls` to run as they are."""

    input: Annotated[str, Field(min_length=1)] | None = None
    calls: Annotated[list[CallSpec], Field(min_length=1, max_length=1000)] | None = None
    tools: _Names | None = None
    session_id: Annotated[str, Field(pattern=SESSION_ID)] | None = None
    upload: _Digest | Annotated[list[_Digest], Field(max_length=64)] | None = None
    files: dict[str, str] = Field(default_factory=dict, fail_fast=True)
    artifacts: Annotated[list[Annotated[str, Field(max_length=512)]], Field(max_length=64)] = Field(
        default_factory=list
    )
    env: Annotated[
        dict[_Variable, Annotated[CText, Field(max_length=30_000)]],
        Field(max_length=256, fail_fast=True),
    ] = Field(default_factory=dict)
    secrets: _Secrets = Field(default_factory=list)
    labels: Annotated[
        dict[_Name, Annotated[str, Field(max_length=256)]], Field(max_length=32, fail_fast=True)
    ] = Field(default_factory=dict)
    sandbox: SandboxSpec = Field(default_factory=SandboxSpec)
    timeouts: TimeoutSpec = TimeoutSpec()
    detach: bool = False

    @field_validator("upload", mode="wrap")
    @classmethod
    def _explain_upload(cls, value: object, check: ValidatorFunctionWrapHandler) -> object:
        try:
            return check(value)
        except ValidationError:
            raise ValueError("give a digest from POST /v1/uploads, or a list of up to 64") from None

    @property
    def uploads(self) -> list[str]:
        return [self.upload] if isinstance(self.upload, str) else self.upload or []

    @model_validator(mode="after")
    def _have_one_driver(self) -> Self:
        if (self.input is None) == (self.calls is None):
            raise ValueError("give either `input`, for the model, or `calls`, to run directly")
        if self.sandbox.network_policy == "none" and (self.sandbox.http_allowlist or self.secrets):
            raise ValueError("the network_policy `none` allows no http_allowlist and no secrets")
        for call in self.calls or ():
            has_more_hosts = call.http_allowlist and not self.sandbox.http_allowlist
            if has_more_hosts or not set(call.secrets or ()) <= set(self.secrets):
                raise ValueError("a call's secrets and http_allowlist can only narrow the task's")
        return self
