"""The only way to a container."""

import asyncio

from fumehood_sandbox import visible_to

from ..faults import translate
from .approving import wait_for_approval
from .attempt import Attempt
from .call import Call
from .events import ToolResult
from .ruling import Ruling, describe, rule_on
from .task import Task


async def run_call(task: Task, call: Call) -> ToolResult:
    """Decide, (approval), record, claim a container, run, record. The next commit tells of it."""
    await task.settle()
    task.deadline.check()
    approval = None
    while True:  # twice at most: with an answer in hand, a ruling allows or denies
        async with task.lease.turn():
            # Nothing waits between the decision and its place in the log.
            snapshot = task.services.rules.current()
            ruling = rule_on(task, call, snapshot, approval)
            task.record("call.decided", **describe(task, call, ruling), policy=snapshot.digest)
            if not approval:
                task.hold(
                    "tool_call", {"id": call.id, "name": call.tool, "arguments": call.arguments}
                )
            if not ruling.to_approve:
                result = await _carry_out(task, call, ruling)
                break
        approval = await wait_for_approval(
            task, call, ruling.to_approve, str(ruling.decision.reason)
        )
    if task.spec.input:
        task.expect_call()
    return result


async def _carry_out(task: Task, call: Call, ruling: Ruling) -> ToolResult:
    attempt = Attempt(task, call)
    if ruling.work is None:
        return attempt.refuse(ruling)
    try:
        await task.commit()
        shared_with = ruling.grants.summary if ruling.may_share_container else None
        files = visible_to(ruling.work, task.workspace)
        container = await task.lease.claim(task.plan.profile, files, shared_with, attempt.progress)
        await attempt.run(container, ruling.work, ruling.grants)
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
