"""Decides one call's requests, and records each before its name is even looked up."""

from collections.abc import Awaitable, Callable
from hashlib import sha256
from typing import Any

import h11

from ..policy import Decision
from ..policy.authoring import Permit
from ..tasks.task import Task
from ..text import clip
from . import request as requests
from .grants import Grants
from .hosts import Origin
from .placeholders import Placeholders
from .request import RefusalError, Request

_MAX_REQUESTS = 10_000
_LISTED_REFUSALS = 20

ReadBody = Callable[[], Awaitable[bytes]]


class Gate:
    def __init__(self, task: Task, call_id: str, tool: str, grants: Grants) -> None:
        self.task = task
        self.grants = grants
        self.placeholders = Placeholders(grants.secrets)
        self.names = {"call_id": call_id, "tool": tool}
        self.refused: dict[str, str] = {}
        """By host, the first reason."""
        self._requests = 0
        self._bytes_left = task.services.settings.current.limits.egress_mb << 20

    async def admit(
        self, head: h11.Request, tunnel: Origin | None, read_body: ReadBody
    ) -> tuple[Request, dict[str, Any]]:
        """Returns the request, and the fields that name it on record. Or raises `RefusalError`."""
        self._requests += 1
        await self.task.services.log.require()
        if self._requests > _MAX_REQUESTS + 1:
            raise RefusalError(f"a call makes at most {_MAX_REQUESTS:,} requests", 429)
        name: dict[str, Any] = {**self.names, "request": self._requests, "host": None}
        fields: dict[str, Any] = {"method": clip(head.method.decode(), 32), "rules": ()}
        try:
            try:
                origin, target = requests.locate(head, tunnel)
                name["host"], fields["scheme"], fields["port"] = (
                    origin.host,
                    origin.scheme,
                    origin.port,
                )
                request = requests.parse(head, origin, target)
            except ValueError as error:
                fields["target"] = clip(head.target.decode("latin-1"), 2000)
                raise RefusalError(str(error)) from None
            await self._decide(request, fields, read_body)
        except RefusalError as refusal:
            self.note(name["host"], refusal)
            verdict = "approval" if refusal.approval_id else "deny"
            await self._record(name | fields, decision=verdict, reason=str(refusal))
            raise
        await self._record(name | fields, decision="allow", reason=None)
        return request, name

    def spend(self, size: int) -> None:
        self._bytes_left -= size
        if self._bytes_left < 0:
            raise RefusalError("the call has moved as much as limits.egress_mb allows")

    def note(self, host: str | None, refusal: RefusalError) -> None:
        if len(self.refused) < _LISTED_REFUSALS:
            self.refused.setdefault(host or "(no host)", str(refusal))

    async def _decide(self, request: Request, fields: dict[str, Any], read_body: ReadBody) -> None:
        services, origin = self.task.services, request.origin
        secrets = self.placeholders.used_in(request)
        fields |= {"method": request.method, "secrets": secrets}
        fields |= {"url_path": clip(request.path, 2000), "query": clip(request.query, 2000)}
        if len(request.target) > 2000:
            fields["target_sha256"] = self.task.contents.put(request.target.encode())
            self.task.contents.flush()
        if self._requests > _MAX_REQUESTS:
            raise RefusalError(f"a call makes at most {_MAX_REQUESTS:,} requests", 429)
        if not self.grants.lists(origin):
            raise RefusalError(
                f"{origin.scheme}://{origin.host_header} is not in the task's allowlist, "
                "sandbox.http_allowlist (--allow-host)"
            )
        self.placeholders.check(request, services.vault.secrets)
        decision = self._ask_policy(request, secrets, fields)
        if decision.verdict == "approval":
            body = await read_body()
            decision = self._ask_policy(request, secrets, fields)
            if decision.verdict == "approval":
                self._use_approval(request, body, decision, fields)
                return
        if decision.verdict == "deny":
            permit = Permit(key=self.task.caller.key, host=origin.host, method=request.method)
            raise RefusalError(
                permit.explain_denial(f"{request.method} to {origin.host}", decision)
            )

    def _ask_policy(self, request: Request, secrets: list[str], fields: dict[str, Any]) -> Decision:
        snapshot, caller = self.task.services.rules.current(), self.task.caller
        if not snapshot.policy:
            raise RefusalError("every request is denied until the policy is mended")
        scheme, host, port = request.origin
        context = {"scheme": scheme, "port": port, "method": request.method, "path": request.path}
        context |= {"query": request.query, "secrets": secrets, "tool": self.names["tool"]}
        decision = snapshot.policy.ask(caller.key, caller.roles, "connect", ("Host", host), context)
        fields |= {"rules": decision.rules[:50], "policy": snapshot.digest}
        return decision

    def _use_approval(
        self, request: Request, body: bytes, decision: Decision, fields: dict[str, Any]
    ) -> None:
        """The request does not wait. Once approved, the same one from the same key passes once."""
        origin, desk = request.origin, self.task.services.approvals
        subject = {
            "method": request.method,
            "url": f"{origin.scheme}://{origin.host_header}{request.target}",
            "headers": self.placeholders.swapped(request.headers, lambda name: f"${name}"),
            "body": body.decode(errors="backslashreplace"),
            "body_sha256": sha256(body).hexdigest(),
        }
        approval = desk.find_or_open(self.task, subject, str(decision.reason))
        fields["approval_id"] = approval.id
        if not desk.spend(approval):
            self.task.tell("approval_required", approval.announcement(self.names["call_id"]))
            reason = (
                f"{decision.reason}; send the same request again once {approval.id} is approved"
            )
            raise RefusalError(reason, approval_id=approval.id)
        fields["approved_by"] = approval.answered_by

    async def _record(self, fields: dict[str, Any], **verdict: object) -> None:
        self.task.record("request.decided", **fields, **verdict)
        await self.task.services.log.commit(self.task.last_record)
