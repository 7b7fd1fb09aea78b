"""Nothing runs unless it is allowed twice: by the task's allowlist, and by the policy."""

from dataclasses import dataclass, replace

from fumehood_sandbox import Work

from ..policy import Decision, Question
from ..policy.authoring import Permit
from ..rules import Snapshot
from ..text import clip, nearest
from ..tools import Arguments
from .call import Call
from .evidence import bounded
from .task import Task


@dataclass(frozen=True, slots=True)
class Ruling:
    decision: Decision
    arguments: Arguments
    """Normalised, if they are valid. The decision, the record and the work share this value."""
    work: Work | None = None
    """There is none unless the call is allowed."""
    may_share_container: bool = False
    is_invalid: bool = False
    question: Question | None = None
    """What the policy was asked, if the call got that far."""


def rule_on(task: Task, call: Call, snapshot: Snapshot) -> Ruling:
    def deny(reason: str) -> Ruling:
        return Ruling(Decision("deny", reason=reason), call.arguments)

    if call.tool not in task.plan.tools:
        listed = clip(", ".join(task.plan.tools), 500) or "none"
        return deny(f"{call.tool} is not in the task's allowlist, `tools`, which names {listed}")
    if not snapshot.policy:
        problem = clip(snapshot.problems[0], 500)
        return deny(f"every call is denied until this is mended: {problem}")
    if not (tool := snapshot.tools.get(call.tool)):
        return deny(f"there is no tool {call.tool}{nearest(call.tool, snapshot.tools)}")
    try:
        if call.unreadable:
            raise ValueError(call.unreadable)
        arguments = tool.parse(call.arguments)
    except ValueError as error:
        return replace(deny(f"bad arguments for {call.tool}: {error}"), is_invalid=True)

    caller, sandbox, env = task.caller, task.spec.sandbox, task.spec.env
    question = Question(
        caller.key, caller.roles, tool, arguments, sandbox.image, sandbox.scope, env
    )
    decision = snapshot.policy.decide(question)
    if decision.verdict != "allow":
        return Ruling(_as_denial(decision, question), arguments, question=question)
    may_share = sandbox.scope == "task" and not tool.plugin
    return Ruling(decision, arguments, tool.work(arguments, env), may_share, question=question)


def _as_denial(decision: Decision, question: Question) -> Decision:
    reason = f"{question.tool.name} is denied to the key {question.key}: {decision.reason}"
    if decision.verdict == "approval":
        reason += ", and this release has no way to give one"
    if decision.is_by_default and len(command := Permit.covering(question).command()) < 1000:
        reason += f". An admin can allow it with: {command}"
    return Decision("deny", decision.rules, reason)


def describe(task: Task, call: Call, ruling: Ruling) -> dict[str, object]:
    """The fields of `call.decided`. Arguments too long for it are stored under their digest."""
    fields = {
        "call_id": call.id,
        "tool": call.tool,
        **bounded(task.contents, "arguments", ruling.arguments),
        "decision": ruling.decision.verdict,
        "rules": ruling.decision.rules[:50],
        "reason": ruling.decision.reason,
    }
    if asked := ruling.question:
        fields["asked"] = {"image": asked.image, "scope": asked.scope, "env": sorted(asked.env)}
    return fields
