"""Drives a task that has `calls`: they run in order, up to the first that is not `ok`."""

from collections.abc import Sequence

from ..errors import GatewayError
from .call import Call
from .events import TaskStatus
from .pipeline import run_call
from .spec import CallSpec
from .task import Task


async def drive_calls(task: Task, calls: Sequence[CallSpec]) -> tuple[TaskStatus, str]:
    for number, call in enumerate(calls):
        asked = Call(f"call_{number}", call.name, call.arguments, call.http_allowlist, call.secrets)
        result = await run_call(task, asked)
        if result["status"] == "denied":
            raise GatewayError("denied", str(result["reason"]))
        if result["status"] == "error" and result["exit_code"] is None:
            raise GatewayError("invalid_request", str(result["reason"]))
        if result["status"] == "timeout":
            task.deadline.check()
        if result["status"] != "ok":
            return "failed", result["result"]
    return "completed", result["result"]
