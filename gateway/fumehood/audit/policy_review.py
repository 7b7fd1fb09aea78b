"""Policy from evidence: explain a decision, replay the log under a draft, or suggest rules."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import Field

from fumehood_audit import Entry, Record

from ..errors import GatewayError
from ..identity import Caller
from ..parsing import Strict
from ..policy import Policy, Question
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
    key: str
    tool: str
    arguments: Json = {}
    image: str = "default"
    scope: Literal["call", "task"] = "call"
    env: list[str] = []


class Replay(Filters):
    policy: Annotated[str, Field(max_length=MAX_POLICY_BYTES)]


class PolicyReview:
    def __init__(self, services: Services, reader: Reader) -> None:
        self._services = services
        self._reader = reader

    def explain(self, caller: Caller, call: Hypothetical) -> Json:
        caller.require("admin", "auditor")
        snapshot = self._services.rules.current()
        policy = _valid(snapshot)
        try:
            question = self._question(snapshot, call)
        except ValueError as error:
            raise GatewayError("invalid_request", str(error)) from None
        decision = policy.decide(question)
        by_id = {rule.id: rule for rule in policy.rules.values()}
        rules = [{"id": n, "line": by_id[n].line, "text": by_id[n].text} for n in decision.rules]
        return {"decision": decision.verdict, "reason": decision.reason, "rules": rules}

    async def replay(self, caller: Caller, replay: Replay) -> Json:
        """The recorded calls that `replay.policy` would decide otherwise."""
        caller.require("auditor")
        now = self._services.rules.current()
        files = {**now.files, POLICY: replay.policy.encode()}
        draft = await self._reader.in_thread(lambda: Snapshot.compile(files, now.disabled))
        policy, counts = _valid(draft), Counter(changed=0)
        changes: list[Json] = []

        def compare(record: Record, question: Question) -> None:
            decision = policy.decide(question)
            if decision.verdict != record["decision"]:
                counts["changed"] += 1
                if len(changes) < _LISTED_CHANGES:
                    changes.append(
                        {"record": record, "decision": decision.verdict, "rules": decision.rules}
                    )

        return await self._each_call(replay, draft, compare) | counts | {"changes": changes}

    async def suggest(self, caller: Caller, filters: Filters) -> Json:
        """Covers the calls that were allowed, unless `filters` ask for others."""
        caller.require("auditor")
        snapshot = self._services.rules.current()
        _valid(snapshot)
        suggestion = Suggestion(self._services.keys.get(filters.key or "").name)
        filters = filters.model_copy(update={"decision": filters.decision or "allow"})
        counts = await self._each_call(filters, snapshot, lambda _, call: suggestion.add(call))
        return counts | {"policy": suggestion.cedar()}

    async def _each_call(
        self, filters: Filters, snapshot: Snapshot, visit: Callable[[Record, Question], None]
    ) -> Json:
        """Those that reached the policy. `unknown` counts the ones that cannot be asked again."""
        counts = {"calls": 0, "unknown": 0}

        def visit_page(page: list[Entry]) -> None:
            for record in (record for entry in page if "asked" in (record := entry.parse())):
                whole = self._reader.evidence(record).whole_fields()
                fields = {"key": record["actor"]["key"], "tool": record["tool"], **record["asked"]}
                call = Hypothetical.model_construct(arguments=whole["arguments"], **fields)
                try:
                    if "arguments_truncated" in whole:
                        raise ValueError("its arguments are past their retention")
                    question = self._question(snapshot, call)
                except ValueError:
                    counts["unknown"] += 1
                else:
                    counts["calls"] += 1
                    visit(record, question)

        query = filters.model_copy(update={"event": "call.decided"}).query()
        async for page in self._reader.pages(self._services.log.view(), query):
            await self._reader.in_thread(partial(visit_page, page))
        return counts

    def _question(self, snapshot: Snapshot, call: Hypothetical) -> Question:
        if not (tool := snapshot.tools.get(call.tool)):
            raise ValueError(f"there is no tool {call.tool}{nearest(call.tool, snapshot.tools)}")
        roles, arguments = self._services.keys.get(call.key).roles, tool.parse(call.arguments)
        return Question(call.key, roles, tool, arguments, call.image, call.scope, call.env)


def _valid(snapshot: Snapshot) -> Policy:
    if not snapshot.policy:
        raise GatewayError("invalid_request", "\n".join(snapshot.problems))
    return snapshot.policy
