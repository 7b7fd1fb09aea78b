"""A call's wait for a person."""

from typing import Any

from ..approvals.desk import Approval
from .call import Call
from .task import Task


async def wait_for_approval(
    task: Task, call: Call, subject: dict[str, Any], reason: str
) -> Approval:
    """It holds no turn and no container meanwhile, and the task's clock stands still."""
    desk = task.services.approvals
    task.lease.end()
    approval = desk.open(task, subject, reason)
    try:
        task.hold("approval_required", approval.announcement(call.id))
        await task.commit()
        with task.deadline.paused():
            await approval.settled.wait()
    finally:
        desk.withdraw(approval)
    return approval
