"""What tasks and calls come to."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from .errors import FumehoodError, Json, ToolTimeoutError


@dataclass(frozen=True)
class CallResult:
    status: str
    """`ok`, `error`, `denied`, `timeout`, `out_of_memory` or `cancelled`."""
    exit_code: int | None
    result: str
    """The text for a model."""
    stdout: str
    stderr: str
    truncated: bool
    reason: str | None
    changes: list[Json]
    task_id: str
    task: Json = field(repr=False)
    """The whole answer of `/run`."""
    not_utf8: Sequence[str] = ()
    """Of `stdout` and `stderr`, those in which U+FFFD stands for bytes that were not UTF-8."""

    @classmethod
    def of(cls, call: Json, task: Json) -> Self:
        names = cls.__dataclass_fields__.keys() & call.keys()
        return cls(**{name: call[name] for name in names}, task_id=task["task_id"], task=task)

    def check(self) -> Self:
        """Raises unless the call was `ok`."""
        if self.status != "ok":
            kind = ToolTimeoutError if self.status == "timeout" else FumehoodError
            raise kind(self.status, self.reason or f"exit code {self.exit_code}", self.task)
        return self


@dataclass(frozen=True)
class TaskResult:
    task_id: str
    status: str
    """`completed`, or `failed` when a direct call ran and was not `ok`."""
    result: str
    """The model's answer, or the text of the last call."""
    calls: list[CallResult]
    usage: dict[str, int]
    receipt: dict[str, str] | None
    artifacts: list[str]
    body: Json = field(repr=False)
    """The whole answer of `/run`."""

    @classmethod
    def of(cls, body: Json) -> Self:
        return cls(
            task_id=body["task_id"],
            status=body["status"],
            result=body["final"] or "",
            calls=[CallResult.of(call, body) for call in body["calls"]],
            usage=body.get("usage", {}),
            receipt=body.get("receipt"),
            artifacts=body.get("artifacts", []),
            body=body,
        )

    def check(self) -> Self:
        """Raises if the task failed, as its last call then did."""
        if self.status == "failed":
            self.calls[-1].check()
        return self
