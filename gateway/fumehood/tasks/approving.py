"""A call's wait for a person, and what their answer decides."""

from typing import Any

from ..approvals.desk import Approval, digest_of
from ..egress.grants import Grants
from ..policy import Decision, Question
from ..rules import Snapshot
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


def subject_of(
    task: Task, question: Question, grants: Grants, snapshot: Snapshot
) -> dict[str, Any]:
    """All that would run: what the approver sees, and what the approval is bound to."""
    subject = {
        "tool": question.tool.name,
        "arguments": question.arguments,
        "env": task.spec.env,
        "image": task.plan.profile.image,
        "scope": question.scope,
        "workspace": task.workspace_digest,
        "hosts": grants.hosts,
        "secrets": grants.secrets,
    }
    return subject | ({"plugin_code": snapshot.digest} if question.tool.plugin else {})


def answered(approval: Approval, subject: dict[str, Any], asking: Decision) -> Decision:
    if approval.state == "expired":
        return Decision("deny", asking.rules, "no one answered before the approval expired")
    if approval.state != "approved":
        why = f": {approval.comment}" if approval.comment else ""
        return Decision("deny", asking.rules, f"{approval.answered_by} did not approve it{why}")
    if approval.digest != digest_of(subject):
        return Decision("deny", asking.rules, "what would run has changed since it was approved")
    return Decision("allow", asking.rules)
