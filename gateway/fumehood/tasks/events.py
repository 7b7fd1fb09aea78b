"""What a task tells its caller. Every interface carries these same events."""

from typing import Any, Literal, NamedTuple, NotRequired

from typing_extensions import TypedDict

from ..errors import Code, GatewayError, Stage

CallStatus = Literal["ok", "error", "denied", "timeout", "out_of_memory", "cancelled"]
TaskStatus = Literal["running", "completed", "failed", "cancelled", "error"]


class Event(NamedTuple):
    id: int
    type: str
    data: Any


class ToolCall(TypedDict):
    id: str
    name: str
    arguments: dict[str, Any]


class ToolOutput(TypedDict):
    id: str
    stream: Literal["stdout", "stderr"]
    text: str
    base64: NotRequired[str]


class FileChange(TypedDict):
    path: str
    change: Literal["added", "modified", "deleted", "skipped"]
    kind: NotRequired[Literal["file", "dir", "link"]]
    size: NotRequired[int]
    sha256: NotRequired[str]
    reason: NotRequired[str]


class Refused(TypedDict):
    host: str
    reason: str


class ApprovalRequired(TypedDict):
    id: str
    approval_id: str
    reason: str
    expires_at: str


class ToolResult(TypedDict):
    id: str
    name: str
    result: str
    status: CallStatus
    exit_code: int | None
    stdout: str
    stderr: str
    truncated: bool
    duration_ms: float
    changes: list[FileChange]
    changes_total: int
    refused: list[Refused]
    reason: str | None
    not_utf8: NotRequired[list[Literal["stdout", "stderr"]]]


class Step(TypedDict):
    index: int
    kind: Literal["tool_call", "final"]


class Text(TypedDict):
    text: str


class Usage(TypedDict, total=False):
    input_tokens: int
    output_tokens: int
    total_tokens: int


class Receipt(TypedDict):
    record: str
    proof: str


class Ending(TypedDict):
    task_id: str
    status: TaskStatus
    usage: Usage
    receipt: Receipt | None
    artifacts: NotRequired[list[str]]


class Final(Ending):
    content: str


class Fault(TypedDict):
    code: Code
    message: str
    stage: NotRequired[Stage]


class Error(Fault, Ending):
    pass


class StepDetail(Step):
    detail: str


class RunBody(Ending):
    final: str | None
    steps: list[StepDetail]
    calls: list[ToolResult]
    error: NotRequired[Fault]


SCHEMAS: dict[str, type] = {
    "tool_call": ToolCall,
    "tool_output": ToolOutput,
    "tool_result": ToolResult,
    "approval_required": ApprovalRequired,
    "step": Step,
    "token": Text,
    "thought": Text,
    "progress": Text,
    "final": Final,
    "error": Error,
}


def fault(error: GatewayError) -> Fault:
    described = Fault(code=error.code, message=str(error))
    if error.stage:
        described["stage"] = error.stage
    return described
