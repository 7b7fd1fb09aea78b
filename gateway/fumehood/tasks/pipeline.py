"""The only way to a container."""

import asyncio

from ..faults import translate
from .attempt import Attempt
from .call import Call
from .events import ToolResult
from .ruling import describe, rule_on
from .task import Task


async def run_call(task: Task, call: Call) -> ToolResult:
    """Decide, record, claim a container, run, record. The result is told at the next commit."""
    await task.settle()
    task.deadline.check()
    async with task.lease.turn():
        # Nothing waits between the decision and its place in the log.
        snapshot = task.services.rules.current()
        ruling = rule_on(task, call, snapshot)
        task.record("call.decided", **describe(task, call, ruling), policy=snapshot.digest)
        task.hold("tool_call", {"id": call.id, "name": call.tool, "arguments": call.arguments})
        attempt = Attempt(task, call)
        if ruling.work is None:
            return attempt.refuse(ruling)

        try:
            await task.commit()
            container = await task.lease.claim(
                task.plan.profile, task.workspace, ruling.may_share_container, attempt.progress
            )
            await attempt.run(container, ruling.work)
        except asyncio.CancelledError:
            attempt.fail("cancelled", task.cancellation)
            raise
        except Exception as error:
            fault = translate(error)
            attempt.fail("error", fault)
            raise fault from error
        finally:
            result = attempt.finish()
    return result
