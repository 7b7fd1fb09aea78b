"""A task from its first record to its last event."""

import asyncio
import sqlite3
import time
from contextlib import AbstractAsyncContextManager, AsyncExitStack

import structlog

from ..agent.loop import drive_agent
from ..errors import GatewayError
from ..faults import translate
from ..workspaces import artifacts
from .direct import drive_calls
from .events import Ending, TaskStatus, fault
from .evidence import bounded
from .seeding import seed_workspace
from .task import Task

_LISTED_ARTIFACTS = 1000

_log = structlog.get_logger()


def describe_start(task: Task) -> dict[str, object]:
    """The fields of `task.started`."""
    spec, profile = task.spec, task.plan.profile
    sandbox = spec.sandbox.model_dump(include={"image", "scope", "read_only_workspace"})
    fields: dict[str, object] = {
        "tools": task.plan.tools,
        "labels": spec.labels,
        "sandbox": sandbox | {"memory_mb": profile.memory_mb, "cpus": profile.cpus},
    }
    if spec.input:
        fields |= bounded(task.contents, "input", spec.input)
    if spec.env:
        fields |= bounded(task.contents, "env", spec.env)
    return fields


class Run:
    """Always ends the task's feed with exactly one `final` or `error`."""

    def __init__(self, task: Task, session: AbstractAsyncContextManager[object]) -> None:
        self.task = task
        self.future = asyncio.create_task(self._run(session))
        self._is_ending = False

    @property
    def status(self) -> str:
        feed = self.task.feed
        return str(feed.history[-1].data["status"]) if feed.ended.is_set() else "running"

    def cancel(self, cause: GatewayError) -> None:
        # Deferred, so that a task that has not had its first step still gets to its ending.
        asyncio.get_running_loop().call_soon(self._cancel, cause)

    def _cancel(self, cause: GatewayError) -> None:
        if not self._is_ending and not self.task.cancellation:
            self.task.cancellation = cause
            self.future.cancel()

    async def _run(self, session: AbstractAsyncContextManager[object]) -> None:
        task, content, error = self.task, "", None
        async with AsyncExitStack() as held:
            try:
                with task.deadline.paused():
                    await held.enter_async_context(session)
                seed_workspace(task)
                if not (calls := task.spec.calls):
                    task.expect_call()
                status, content = await (drive_calls(task, calls) if calls else drive_agent(task))
            except asyncio.CancelledError:
                status, error = "cancelled", task.cancellation
            except Exception as cause:  # noqa: BLE001 - the caller is told
                status, error = "error", translate(cause)
            self._is_ending = True
            task.lease.end()
            if task.spec.session_id and not error:
                task.expect_call()
            elif not task.spec.session_id:
                task.services.standby.drop(task.owner)
            await _end(task, status, content, error)


async def _end(task: Task, status: TaskStatus, content: str, error: GatewayError | None) -> None:
    task.record(
        "task.finished",
        status=status,
        error=error and error.code,
        duration_ms=round((time.time() - task.began) * 1000, 1),
        calls=task.calls,
        usage=task.usage,
        workspace=task.workspace_digest,
    )
    ending = Ending(task_id=task.id, status=status, usage=task.usage, receipt=None)
    try:
        await task.commit()
        if task.last_record:
            receipt = task.services.log.receipt(task.last_record)
            ending["receipt"] = {"record": receipt.record, "proof": receipt.proof}
        if task.spec.artifacts:
            found = await asyncio.to_thread(artifacts.select, task.workspace, task.spec.artifacts)
            files = [path for path, entry in found.items() if entry.kind != "dir"]
            ending["artifacts"] = files[:_LISTED_ARTIFACTS]
    except Exception as cause:  # noqa: BLE001 - the caller is told
        ending["status"], error = "error", translate(cause)

    if error:
        last = task.feed.number("error", {**fault(error), **ending})
    else:
        task.tell("step", {"index": task.calls, "kind": "final"})
        last = task.feed.number("final", {"content": content, **ending})
    try:
        events = [*task.take_unstored_events(), last]
        is_on_record = ending["receipt"] is not None
        task.services.tasks.finish(
            task.row, events, ending["status"], task.workspace_digest, is_on_record
        )
    except sqlite3.Error as cause:
        _log.error("a task's result was not stored", task_id=task.id, error=str(cause))
    finally:
        task.feed.publish(last)
