"""Decides one call's requests, and records each before its name is even looked up."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from hashlib import sha256
from typing import Any

import h11

from ..errors import GatewayError
from ..policy import Decision
from ..policy.authoring import Permit
from ..policy.policy import RequestQuestion
from ..tasks.task import Task
from ..text import clip
from . import paths
from . import request as requests
from .grants import Grants
from .hosts import Origin
from .placeholders import Placeholders
from .request import RefusalError, Request

_MAX_REQUESTS = 10_000
_MAX_TUNNEL_HOSTS = 256  # each costs the gateway a certificate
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
        self._tunnel_hosts: set[str] = set()
        self._bytes_left = task.services.settings.current.limits.egress_mb << 20

    async def admit(
        self, head: h11.Request, tunnel: Origin | None, read_body: ReadBody
    ) -> tuple[Request, dict[str, Any]]:
        """Returns the request, and the fields that name it on record. Or raises `RefusalError`."""
        log = self.task.services.log
        await log.require()
        fields = self._next_request(clip(head.method.decode(), 32), tunnel)
        try:
            await self._screen(head, fields)
            await self._decide(request := self._parse(head, tunnel, fields), fields, read_body)
        except RefusalError as refusal:
            self._record_refusal(fields, refusal)
            await log.commit(self.task.last_record)
            raise
        except BaseException:
            self._record_refusal(fields, RefusalError("it ended before it was decided"))
            raise
        self.task.record("request.decided", **fields, decision="allow", reason=None)
        await log.commit(self.task.last_record)
        return request, {name: fields[name] for name in (*self.names, "request", "host")}

    async def admit_tunnel(self, tunnel: Origin) -> None:
        """A tunnel reaches nothing, so it needs no decision. It does cost the gateway work."""
        await self.task.services.log.require()
        if self._requests >= _MAX_REQUESTS:
            raise _too_many()
        if len(self._tunnel_hosts | {tunnel.host}) > _MAX_TUNNEL_HOSTS:
            raise RefusalError(f"a call opens tunnels to at most {_MAX_TUNNEL_HOSTS} hosts", 429)
        self._tunnel_hosts.add(tunnel.host)

    def turn_away(self, tunnel: Origin | None, refusal: RefusalError | None) -> None:
        """Records a connection that brought no request. Without `refusal`, it just went unused."""
        if tunnel and not self.grants.lists(tunnel):
            refusal = _not_listed(tunnel)
        with suppress(RefusalError):
            fields = self._next_request("CONNECT" if tunnel else None, tunnel)
            if refusal:
                self._record_refusal(fields, refusal)
            else:
                reason = "no request came through the tunnel"
                self.task.record("request.decided", **fields, decision="deny", reason=reason)

    def spend(self, size: int) -> None:
        self._bytes_left -= size
        if self._bytes_left < 0:
            raise RefusalError("the call has moved as much as limits.egress_mb allows")

    def note(self, host: str | None, refusal: RefusalError) -> None:
        if len(self.refused) < _LISTED_REFUSALS:
            self.refused.setdefault(host or "(no host)", str(refusal))

    def _next_request(self, method: str | None, origin: Origin | None) -> dict[str, Any]:
        """The first request past the limit is on record, and stands for all the rest."""
        self._requests += 1
        if self._requests > _MAX_REQUESTS + 1:
            raise _too_many()
        fields = {**self.names, "request": self._requests, "host": None, "method": method}
        return fields | {"rules": ()} | (origin._asdict() if origin else {})

    async def _screen(self, head: h11.Request, fields: dict[str, Any]) -> None:
        """An upload can bring a stored value into a container, and a URL goes on record."""
        if finding := await self.task.services.screen.find(head.target.decode("latin-1")):
            fields |= {"secrets": finding.secrets, "masked": finding.masked}
            raise RefusalError(
                "the URL holds the value of a stored secret. Name the secret with --secret NAME, "
                "and send $NAME in its header"
            )

    def _parse(self, head: h11.Request, tunnel: Origin | None, fields: dict[str, Any]) -> Request:
        try:
            origin, target = requests.locate(head, tunnel)
            fields |= origin._asdict()
            return requests.parse(head, origin, target)
        except ValueError as error:
            fields["target"] = clip(head.target.decode("latin-1"), 2000)
            raise RefusalError(str(error)) from None

    async def _decide(self, request: Request, fields: dict[str, Any], read_body: ReadBody) -> None:
        services, origin, target = self.task.services, request.origin, request.target
        secrets = self.placeholders.used_in(request)
        fields |= {"method": request.method, "secrets": secrets}
        parts = {"target": target.text, "url_path": target.readings[0], "query": target.query}
        fields |= {name: clip(text, 2000) for name, text in parts.items()}
        if len(target.text) > 2000:
            fields["target_sha256"] = self.task.contents.put(target.text.encode())
            self.task.contents.flush()
        if fields["request"] > _MAX_REQUESTS:
            raise _too_many()
        if not self.grants.lists(origin):
            raise _not_listed(origin)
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
        question = RequestQuestion(
            caller.key,
            caller.roles,
            self.names["tool"],
            *request.origin,
            request.method,
            request.target.readings[0],
            request.target.query,
            secrets,
        )
        decision = paths.decide(snapshot.policy, question, request.target.readings)
        fields |= {"rules": decision.rules[:50], "policy": snapshot.digest}
        return decision

    def _use_approval(
        self, request: Request, body: bytes, decision: Decision, fields: dict[str, Any]
    ) -> None:
        """The request does not wait. Once approved, the same one from the same key passes once."""
        origin, desk = request.origin, self.task.services.approvals
        subject = {
            "method": request.method,
            "url": f"{origin.scheme}://{origin.host_header}{request.target.text}",
            "headers": self.placeholders.swapped(request.headers, lambda name: f"${name}"),
            "body": body.decode(errors="backslashreplace"),
            "body_sha256": sha256(body).hexdigest(),
        }
        try:
            approval = desk.find_or_open(self.task, subject, str(decision.reason))
        except GatewayError as error:
            raise RefusalError(str(error), 429) from None
        fields["approval_id"] = approval.id
        if not desk.spend(approval):
            self.task.tell("approval_required", approval.announcement(self.names["call_id"]))
            reason = (
                f"{decision.reason}; send the same request again once {approval.id} is approved"
            )
            raise RefusalError(reason, approval_id=approval.id)
        fields["approved_by"] = approval.answered_by

    def _record_refusal(self, fields: dict[str, Any], refusal: RefusalError) -> None:
        self.note(fields["host"], refusal)
        verdict = "approval" if refusal.approval_id else "deny"
        self.task.record("request.decided", **fields, decision=verdict, reason=str(refusal))


def _too_many() -> RefusalError:
    return RefusalError(f"a call makes at most {_MAX_REQUESTS:,} requests", 429)


def _not_listed(origin: Origin) -> RefusalError:
    return RefusalError(
        f"{origin.scheme}://{origin.host_header} is not in the task's allowlist, "
        "sandbox.http_allowlist (--allow-host)"
    )
