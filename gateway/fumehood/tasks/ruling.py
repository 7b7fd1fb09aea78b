"""Nothing runs unless it is allowed twice: by the task's allowlist, and by the policy."""

from dataclasses import dataclass, field, replace
from typing import Any

from fumehood_sandbox import Work

from ..approvals.desk import Approval
from ..egress.grants import Grants
from ..policy import Decision, Policy, Question
from ..policy.authoring import Permit
from ..rules import Snapshot
from ..text import clip, nearest
from ..tools import Arguments
from .approving import answered, subject_of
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
    grants: Grants = field(default_factory=Grants)
    to_approve: dict[str, Any] | None = None
    """All that would run, if a person must approve it first."""
    approval: Approval | None = None


def rule_on(task: Task, call: Call, snapshot: Snapshot, approval: Approval | None) -> Ruling:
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
    return _rule_by_policy(task, call, question, snapshot, snapshot.policy, approval)


def _rule_by_policy(
    task: Task,
    call: Call,
    question: Question,
    snapshot: Snapshot,
    policy: Policy,
    approval: Approval | None,
) -> Ruling:
    tool, arguments = question.tool, question.arguments
    grants = Grants.of(task.spec, tool, call.http_allowlist, call.secrets)
    ruling = Ruling(_decide(task, policy, question, grants), arguments, grants=grants)
    if ruling.decision.verdict == "approval":
        subject = subject_of(task, question, grants, snapshot)
        if not approval:
            return replace(ruling, question=question, to_approve=subject)
        ruling = replace(ruling, decision=answered(approval, subject, ruling.decision))
    elif approval and approval.state != "approved":  # a person's no stands, whatever the rules say
        ruling = replace(ruling, decision=answered(approval, {}, ruling.decision))
    # A replay can ask the policy again, but not a person, nor whether a secret was set.
    is_by_policy = ruling.decision.rules or ruling.decision.is_by_default
    is_replayable = not approval and (is_by_policy or not grants.secrets)
    ruling = replace(ruling, approval=approval, question=question if is_replayable else None)
    if ruling.decision.verdict != "allow":
        return ruling
    may_share = question.scope == "task" and not tool.plugin
    return replace(ruling, work=tool.work(arguments, task.spec.env), may_share_container=may_share)


def _decide(task: Task, policy: Policy, question: Question, grants: Grants) -> Decision:
    """The call, and its use of each secret. Any denial denies, and any approval is asked for."""
    key, tool = question.key, question.tool.name
    if (decision := policy.decide(question)).verdict == "deny":
        return replace(decision, reason=Permit.covering(question).explain_denial(tool, decision))
    for name in grants.secrets:
        use = policy.ask(key, question.roles, "use_secret", ("Secret", name), {"tool": tool})
        if use.verdict == "deny":
            permit = Permit(key=key, secret=name, tool=tool)
            return replace(use, reason=permit.explain_denial(f"the secret {name}", use))
        if not (secret := task.services.vault.secrets.get(name)) or not secret.hosts:
            remedy = f"fumehood secrets set {name} --host HOST"
            return Decision("deny", reason=f"the secret {name} is not set for any host: {remedy}")
        rules = decision.rules + use.rules
        decision = replace(use if use.verdict == "approval" else decision, rules=rules)
    return decision


def describe(task: Task, call: Call, ruling: Ruling) -> dict[str, object]:
    """The fields of `call.decided`. Arguments too long for it are stored under their digest."""
    fields: dict[str, object] = {
        "call_id": call.id,
        "tool": call.tool,
        **bounded(task.contents, "arguments", ruling.arguments),
        "decision": ruling.decision.verdict,
        "rules": ruling.decision.rules[:50],
        "reason": ruling.decision.reason,
    }
    if asked := ruling.question:
        fields["asked"] = {"image": asked.image, "scope": asked.scope, "env": sorted(asked.env)}
    if (grants := ruling.grants).summary:
        fields |= {"allowlist": grants.hosts, "secrets": grants.secrets}
    if approval := ruling.approval:
        fields |= {"approval_id": approval.id, "answered_by": approval.answered_by}
    return fields
