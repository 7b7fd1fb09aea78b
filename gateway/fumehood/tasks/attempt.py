"""One call from its decision on: what it printed and changed, as a record and as a result."""

import sqlite3
import time
from contextlib import suppress
from hashlib import sha256
from itertools import accumulate, takewhile

from fumehood_sandbox import Capture, Change, Container, Output, StreamName, Work

from ..egress.gate import Gate
from ..egress.grants import Grants
from ..egress.proxy import Proxy
from ..errors import GatewayError
from . import line_ends
from .call import Call
from .events import CallStatus, FileChange, ToolResult
from .live_output import LiveOutput
from .result_text import result_text
from .ruling import Ruling
from .task import Task

_OUTPUT_BYTES_PER_TASK = 64 << 20
_LEAST_OUTPUT_BYTES = 16 << 10
_CHANGE_BYTES_IN_RESULT = 256 << 10
_CHANGE_BYTES_IN_RECORD = 16 << 10


class Attempt:
    def __init__(self, task: Task, call: Call) -> None:
        self._task = task
        self._call = call
        self._began = time.perf_counter()
        self._live = LiveOutput(task, call.id)
        limit = task.services.settings.current.limits.output_kb << 10
        limit = max(min(limit, _OUTPUT_BYTES_PER_TASK - task.output_bytes), _LEAST_OUTPUT_BYTES)
        self._output = Output(limit, self._live.add)
        self._workspace_before = task.workspace_digest
        self._container: Container | None = None
        self._status: CallStatus = "error"
        self._exit_code: int | None = None
        self._reason: str | None = None
        self._changes: list[FileChange] = []
        self._refused: dict[str, str] = {}

    def progress(self, line: str) -> None:
        self._task.tell("progress", {"text": line})

    def refuse(self, ruling: Ruling) -> ToolResult:
        self._status = "error" if ruling.is_invalid else "denied"
        self._reason = ruling.decision.reason
        return self._conclude(b"", b"")

    async def run(self, container: Container, work: Work, grants: Grants) -> None:
        task, before = self._task, self._task.workspace
        self._container = container
        if work.action == "plugin":
            self._live.mute("stdout")  # it carries the handler's value, which nothing printed
        tool_seconds, task_seconds = task.plan.timeouts.tool_ms / 1000, task.deadline.remaining
        proxy = None
        if grants.summary or work.action == "fetch":  # which is told why, if it has no host
            proxy = Proxy(Gate(task, self._call.id, self._call.tool, grants))
            self._refused = proxy.gate.refused
        try:
            outcome = await container.run(
                work,
                before,
                task.contents,
                self._output,
                timeout=min(tool_seconds, task_seconds),
                keep_changes=not task.spec.sandbox.read_only_workspace,
                door=proxy.door() if proxy else None,
            )
        finally:
            if proxy:
                await proxy.close()
        if outcome.workspace is not before:
            task.adopt(outcome.workspace)
        self._status, self._exit_code = outcome.status, outcome.exit_code
        is_cut_short = outcome.status == "timeout" and task_seconds < tool_seconds
        self._reason = task.deadline.message if is_cut_short else outcome.reason
        self._changes = [
            *(FileChange(path=path, change="skipped", reason=why) for path, why in outcome.skipped),
            *map(_describe, outcome.workspace.changes_since(before)),
        ]
        if outcome.exit_code and not self._reason:
            stderr = self._output.stderr.kept()
            self._reason = line_ends.explain(
                work, outcome.exit_code, stderr, outcome.workspace, task.contents
            )

    def fail(self, status: CallStatus, cause: GatewayError | None) -> None:
        fate = "its outcome is unknown" if self._container else "it did not run"
        self._status, self._reason = status, f"{cause}; {fate}"

    def finish(self) -> ToolResult:
        """Append `call.finished`. Nothing here may fail: a call that may have run needs it."""
        task, output, container = self._task, self._output, self._container
        self._live.end()
        stdout, stderr = output.stdout.kept(), output.stderr.kept()
        task.output_bytes += len(stdout) + len(stderr)
        stored = {
            "stdout": self._store(output.stdout, stdout),
            "stderr": self._store(output.stderr, stderr),
        }
        result = self._conclude(stdout, stderr)
        task.record(
            "call.finished",
            call_id=self._call.id,
            tool=self._call.tool,
            status=self._status,
            exit_code=self._exit_code,
            reason=self._reason,
            duration_ms=result["duration_ms"],
            container=container and container.id,
            image=container and container.image,
            **stored,
            changes=_first(self._changes, _CHANGE_BYTES_IN_RECORD),
            changes_total=len(self._changes),
            workspace_before=self._workspace_before,
            workspace=task.workspace_digest,
        )
        return result

    def _store(self, capture: Capture, kept: bytes) -> dict[str, object]:
        fields = {"sha256": sha256(kept).hexdigest(), "bytes": capture.total, "stored": False}
        with suppress(sqlite3.Error):
            self._task.contents.put(kept)
            self._task.contents.flush()
            del fields["stored"]
        return fields

    def _conclude(self, stdout: bytes, stderr: bytes) -> ToolResult:
        result = ToolResult(
            id=self._call.id,
            name=self._call.tool,
            result="",
            status=self._status,
            exit_code=self._exit_code,
            stdout=stdout.decode(errors="replace"),
            stderr=stderr.decode(errors="replace"),
            truncated=self._output.stdout.truncated or self._output.stderr.truncated,
            duration_ms=round((time.perf_counter() - self._began) * 1000, 1),
            changes=_first(self._changes, _CHANGE_BYTES_IN_RESULT),
            changes_total=len(self._changes),
            reason=self._reason,
            refused=[{"host": host, "reason": why} for host, why in self._refused.items()],
        )
        streams: dict[StreamName, bytes] = {"stdout": stdout, "stderr": stderr}
        if changed := [name for name, data in streams.items() if result[name].encode() != data]:
            result["not_utf8"] = changed
        result["result"] = result_text(result)
        self._task.hold("tool_result", result)
        self._task.hold("step", {"index": self._task.calls, "kind": "tool_call"})
        self._task.calls += 1
        return result


def _describe(change: Change) -> FileChange:
    path, how, entry = change
    described = FileChange(path=path, change=how, kind=entry.kind)
    if entry.kind == "file" and how != "deleted":
        described |= {"size": entry.size, "sha256": entry.reference}
    return described


def _first(changes: list[FileChange], most_bytes: int) -> list[FileChange]:
    sizes = accumulate(len(change["path"]) + 150 for change in changes)
    return changes[: len(list(takewhile(lambda size: size <= most_bytes, sizes)))]
