"""Approvals live in memory: a restart denies them, as their expiry does."""

import asyncio
import json
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from hashlib import sha256
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

from fumehood_audit import GATEWAY, Log

from ..clock import timestamp
from ..errors import GatewayError
from ..identity import Caller, is_same_person
from ..parsing import Strict
from ..screening import Screen
from ..settings import SettingsFile

if TYPE_CHECKING:
    from ..tasks.task import Task

_OPEN_PER_KEY = 100
_BAD_COMMENT = "the comment holds the value of a stored secret"
_ASK_SOMEONE_ELSE = (
    "no one can approve their own call or request, and the keys local and owner are one person. "
    "Someone else must, with a key of their own: `fumehood keys create NAME --role approver`. If "
    "no second person is needed, take @approval off the rule"
)

Json = dict[str, Any]


class Answer(Strict):
    approve: bool
    comment: Annotated[str, Field(max_length=1000)] = ""
    digest: str | None = None
    """If given, it must be that of what is approved."""


@dataclass
class Approval:
    id: str
    key: str
    task_id: str
    subject: Json
    """All that would run or be sent."""
    digest: str
    reason: str
    expires_at: str
    asker: Caller
    state: Literal["pending", "answering", "approved", "denied", "expired"] = "pending"
    answered_by: str | None = None
    comment: str = ""
    settled: asyncio.Event = field(default_factory=asyncio.Event)

    def describe(self, *more: str) -> Json:
        names = ("key", "task_id", "digest", "reason", "expires_at", *more)
        return {"approval_id": self.id} | {name: getattr(self, name) for name in names}

    def announcement(self, call_id: str) -> Json:
        return {
            "id": call_id,
            "approval_id": self.id,
            "reason": self.reason,
            "expires_at": self.expires_at,
        }


def digest_of(subject: Json) -> str:
    return sha256(_canonical(subject)).hexdigest()


def _canonical(subject: Json) -> bytes:
    return json.dumps(subject, ensure_ascii=False, separators=(",", ":"), sort_keys=True).encode()


class Desk:
    def __init__(
        self, log: Log, settings: SettingsFile, screen: Screen, announce: Callable[[Json], None]
    ) -> None:
        self._screen = screen
        self._log = log
        self._settings = settings
        self._announce = announce
        self._open: dict[str, Approval] = {}

    def open(self, task: "Task", subject: Json, reason: str) -> Approval:
        key, seconds = task.caller.key, self._settings.current.approvals.expiry_ms / 1000
        if sum(approval.key == key for approval in self._open.values()) >= _OPEN_PER_KEY:
            raise GatewayError("busy", f"the key {key} has {_OPEN_PER_KEY} approvals open already")
        digest = task.contents.put(_canonical(subject))
        task.contents.flush()
        approval_id, expires_at = (
            f"approval_{secrets.token_hex(8)}",
            timestamp(time.time() + seconds),
        )
        approval = Approval(
            approval_id, key, task.id, subject, digest, reason, expires_at, task.caller
        )
        self._open[approval.id] = approval
        task.record(
            "approval.requested", approval_id=approval.id, digest=digest, expires_at=expires_at
        )
        asyncio.get_running_loop().call_later(seconds, self._expire, approval.id)
        self._announce(approval.describe())
        return approval

    def find_or_open(self, task: "Task", subject: Json, reason: str) -> Approval:
        wanted = task.caller.key, digest_of(subject)
        found = (each for each in self._open.values() if (each.key, each.digest) == wanted)
        return next(found, None) or self.open(task, subject, reason)

    def spend(self, approval: Approval) -> bool:
        """True once, and only if it was approved."""
        return approval.state == "approved" and self._open.pop(approval.id, None) is not None

    def withdraw(self, approval: Approval) -> None:
        self._open.pop(approval.id, None)

    def withdraw_where(self, why_ended: Callable[[Caller], str | None]) -> None:
        """A proxied request's approval outlasts its task, so ending the task does not end it."""
        for approval in [each for each in self._open.values() if why_ended(each.asker)]:
            self.withdraw(approval)

    def listing(self, caller: Caller) -> list[Json]:
        caller.require("approver")
        return [
            each.describe("subject")
            | {"asker": each.asker.actor, "is_own": is_same_person(each.key, caller.key)}
            for each in self.waiting()
        ]

    def waiting(self) -> list[Approval]:
        return [each for each in self._open.values() if each.state == "pending"]

    async def answer(self, caller: Caller, approval_id: str, answer: Answer) -> None:
        caller.require("approver")
        await self._log.require()
        await self._screen_comment(caller, answer.comment)
        approval = self._open.get(approval_id)
        if not approval or approval.state != "pending":
            raise GatewayError("not_found", "no such approval is waiting; it may have expired")
        is_own = is_same_person(approval.key, caller.key)
        if is_own and answer.approve:
            raise GatewayError("forbidden", _ASK_SOMEONE_ELSE)
        if answer.digest not in (None, approval.digest):
            raise GatewayError("conflict", "that is not the digest of what would be approved")
        approval.state = "answering"
        fields = {
            "task_id": approval.task_id,
            "approval_id": approval.id,
            "digest": approval.digest,
            "by_asker": is_own,
        }
        fields |= {"decision": "allow" if answer.approve else "deny", "comment": answer.comment}
        is_approved = False
        try:
            await self._log.record("approval.answered", caller.actor, fields)
            is_approved = answer.approve
        finally:
            approval.state = "approved" if is_approved else "denied"
            approval.answered_by = approval.key if is_own else caller.key
            approval.comment = answer.comment
            approval.settled.set()
            if not is_approved:
                self.withdraw(approval)

    async def _screen_comment(self, caller: Caller, comment: str) -> None:
        if finding := await self._screen.find(comment):
            await self._log.record("comment.refused", caller.actor, finding.describe(_BAD_COMMENT))
            raise GatewayError("invalid_request", f"{_BAD_COMMENT}; take it out, and answer again")

    def _expire(self, approval_id: str) -> None:
        if approval := self._open.pop(approval_id, None):
            fields = {"task_id": approval.task_id, "approval_id": approval.id}
            self._log.append("approval.expired", GATEWAY, fields)
            approval.state = "expired"
            approval.settled.set()
