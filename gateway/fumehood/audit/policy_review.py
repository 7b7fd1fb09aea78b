"""Policy from evidence: explain a decision, replay the log under a draft, or suggest rules."""

import re
import string
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal
from urllib.parse import quote

from pydantic import Field, PositiveInt

from fumehood_audit import Entry, Record
from fumehood_sandbox.runner import urls

from ..egress import paths
from ..egress.hosts import DEFAULT_PORTS, Origin, origin_in_url, split_authority
from ..egress.request import parse_target
from ..errors import GatewayError
from ..identity import Caller
from ..parsing import Strict
from ..policy import Decision, Policy, Question, RequestQuestion
from ..policy.source import MAX_POLICY_BYTES
from ..policy.suggesting import Suggestion
from ..rules import Snapshot
from ..rules.files import POLICY
from ..services import Services
from ..text import nearest
from .filters import Filters
from .reader import Reader

_LISTED_CHANGES = 1000

Json = dict[str, Any]


class Hypothetical(Strict):
    """A call of `tool`. With `url` or `host`, a request that such a call sends."""

    key: str
    tool: str
    arguments: Json = {}
    image: str = "default"
    scope: Literal["call", "task"] = "call"
    env: list[str] = []
    secrets: list[str] = []
    url: Annotated[str, Field(max_length=1 << 16)] | None = None
    host: str | None = None
    scheme: Literal["http", "https"] = "https"
    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    method: str = "GET"
    path: Annotated[str, Field(max_length=1 << 16)] = "/"
    """Decoded. A `url` can also say how the path is encoded."""
    query: str = ""

    def locate(self) -> tuple[Origin, str] | None:
        """The origin and the target that the proxy would be given. Raises `ValueError`."""
        if self.url:
            scheme, authority, path, query = urls.split(urls.resolve(self.url))
            target = path + query
            if self.tool != "network_request":  # other programs may send it as it is written
                written = re.sub(r"^[^/]*//[^/?#]*/?|#.*", "", self.url)
                target = "/" + quote(written, safe=string.punctuation)
            return origin_in_url(scheme, authority or ""), target
        if self.host:
            host, _ = split_authority(f"[{self.host}]" if ":" in self.host else self.host)
            origin = Origin(self.scheme, host, self.port or DEFAULT_PORTS[self.scheme])
            return origin, _target(self.path, self.query)
        return None


class _Sent(Hypothetical):
    """A request on record."""

    origin: Origin
    target: str

    def locate(self) -> tuple[Origin, str]:
        return self.origin, self.target


@dataclass(frozen=True)
class _Asked:
    question: Question | RequestQuestion
    readings: Sequence[str] = ()
    """Of a request's path."""
    refusal: str | None = None
    """Why the proxy would refuse the request without asking the policy."""


class Replay(Filters):
    policy: Annotated[str, Field(max_length=MAX_POLICY_BYTES)]
    newest: PositiveInt | None = None
    """Look at just this many calls, and as many requests."""


class PolicyReview:
    def __init__(self, services: Services, reader: Reader) -> None:
        self._services = services
        self._reader = reader

    def explain(self, caller: Caller, call: Hypothetical) -> Json:
        caller.require("admin", "auditor")
        snapshot = self._services.rules.current()
        policy = _valid(snapshot)
        try:
            asked = self._ask(snapshot, call)
        except ValueError as error:
            raise GatewayError("invalid_request", str(error)) from None
        decision = _decide(policy, asked, call.secrets)
        by_id = {rule.id: rule for rule in policy.rules.values()}
        names = dict.fromkeys(decision.rules)
        rules = [{"id": n, "line": by_id[n].line, "text": by_id[n].text} for n in names]
        return {"decision": decision.verdict, "reason": decision.reason, "rules": rules}

    async def replay(self, caller: Caller, replay: Replay) -> Json:
        """The recorded calls and requests that `replay.policy` would decide otherwise."""
        caller.require("auditor")
        now = self._services.rules.current()
        files = {**now.files, POLICY: replay.policy.encode()}
        draft = await self._reader.in_thread(lambda: Snapshot.compile(files, now.disabled))
        policy, shifts = _valid(draft), Counter[tuple[str, str]]()
        changes: list[Json] = []

        def compare(record: Record, asked: _Asked) -> None:
            decision = _decide(policy, asked, record.get("secrets", ()))
            was = "approval" if "approved_by" in record else record["decision"]
            if decision.verdict != was:
                shifts[was, decision.verdict] += 1
                if len(changes) < _LISTED_CHANGES:
                    verdicts = {"was": was, "decision": decision.verdict}
                    changes.append({"record": record, **verdicts, "rules": decision.rules})

        counts = await self._each_decision(replay, draft, compare, replay.newest)
        changes.sort(key=lambda change: change["record"]["seq"])
        totals = [{"was": was, "decision": to, "count": n} for (was, to), n in shifts.most_common()]
        return counts | {"changed": shifts.total(), "shifts": totals, "changes": changes}

    async def suggest(self, caller: Caller, filters: Filters) -> Json:
        """Covers what was allowed, unless `filters` ask for other decisions."""
        caller.require("auditor")
        snapshot = self._services.rules.current()
        _valid(snapshot)
        suggestion = Suggestion(self._services.keys.get(filters.key or "").name)
        filters = filters.model_copy(update={"decision": filters.decision or "allow"})

        def cover(record: Record, asked: _Asked) -> None:
            if "approved_by" not in record:  # a permit would take the person out of it
                suggestion.add(asked.question, record.get("secrets", ()))

        return await self._each_decision(filters, snapshot, cover) | {"policy": suggestion.cedar()}

    async def _each_decision(
        self,
        filters: Filters,
        snapshot: Snapshot,
        visit: Callable[[Record, _Asked], None],
        newest: int | None = None,
    ) -> Json:
        """Those that the policy made. `unknown` counts the ones that cannot be asked again."""
        counts = {"calls": 0, "requests": 0, "unknown": 0}

        def visit_page(kind: str, page: list[Entry]) -> None:
            for record in filter(_reached_the_policy, map(Entry.parse, page)):
                try:
                    asked = self._ask(snapshot, self._recall(record))
                except (ValueError, GatewayError):
                    counts["unknown"] += 1
                else:
                    counts[f"{kind}s"] += 1
                    visit(record, asked)

        reader, view = self._reader, self._services.log.view()
        for kind in ("call", "request"):
            if filters.event in (None, event := f"{kind}.decided"):
                query = filters.model_copy(update={"event": event}).query()
                async for page in (
                    reader.newest_pages(view, query, newest)
                    if newest
                    else reader.pages(view, query)
                ):
                    await reader.in_thread(partial(visit_page, kind, page))
        return counts

    def _recall(self, record: Record) -> Hypothetical:
        fields = {"key": record["actor"]["key"], "tool": record["tool"]}
        if record["event"] == "request.decided":
            if "target_sha256" in record:
                raise ValueError("its record has just the beginning of its URL")
            origin = Origin(record["scheme"], record["host"], record["port"])
            # Version 0.1.0 recorded no target. What it sent was the path that it recorded.
            target = record.get("target") or _target(record["url_path"], record["query"])
            fields |= {"method": record["method"], "secrets": record["secrets"]}
            return _Sent.model_construct(origin=origin, target=target, **fields)
        whole = self._reader.evidence(record).whole_fields()
        if "arguments_truncated" in whole or "asked" not in record:
            raise ValueError("not all that the policy was asked is still known")
        return Hypothetical.model_construct(
            arguments=whole["arguments"], secrets=[], **fields, **record["asked"]
        )

    def _ask(self, snapshot: Snapshot, call: Hypothetical) -> _Asked:
        if not (tool := snapshot.tools.get(call.tool)):
            raise ValueError(f"there is no tool {call.tool}{nearest(call.tool, snapshot.tools)}")
        roles = self._services.keys.get(call.key).roles
        if not (place := call.locate()):
            arguments = tool.parse(call.arguments)
            return _Asked(
                Question(call.key, roles, tool, arguments, call.image, call.scope, call.env)
            )
        (origin, target), method = place, call.method.upper()
        path, _, query = target.partition("?")
        question = RequestQuestion(
            call.key, roles, tool.name, *origin, method, path, query, call.secrets
        )
        try:
            return _Asked(question, parse_target(method, target).readings)
        except ValueError as error:
            return _Asked(question, refusal=str(error))


def _target(decoded_path: str, query: str) -> str:
    return "/" + quote(decoded_path).removeprefix("/") + "?" * bool(query) + query


def _reached_the_policy(record: Record) -> bool:
    """A call that a person answered was decided twice, and the first time counts."""
    if record["event"] == "request.decided":
        return "policy" in record
    return "asked" in record or ("secrets" in record and "approval_id" not in record)


def _decide(policy: Policy, asked: _Asked, secrets: Sequence[str]) -> Decision:
    if asked.refusal:
        return Decision("deny", reason=asked.refusal)
    if isinstance(asked.question, RequestQuestion):
        return paths.decide(policy, asked.question, asked.readings)
    return policy.decide_with_secrets(asked.question, secrets)


def _valid(snapshot: Snapshot) -> Policy:
    if not snapshot.policy:
        raise GatewayError("invalid_request", "\n".join(snapshot.problems))
    return snapshot.policy
