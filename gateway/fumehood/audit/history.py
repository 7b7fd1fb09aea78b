"""Tasks as the log has them. A submitter may read its own, and an auditor all."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field

from fumehood_audit import Record
from fumehood_audit.index import Wanted
from fumehood_audit.query import Query

from ..errors import GatewayError
from ..identity import Caller
from ..services import Services
from ..store.tasks import TaskRow, TaskTable
from .filters import Span, Text
from .reader import Reader

MOST_CALLS = 2000
MOST_REQUESTS = 200

_OUTLINE = {
    "task.started": 1,
    "task.seeded": 1,
    "task.finished": 1,
    "call.decided": MOST_CALLS * 2,  # one that needs approval is decided twice
    "call.finished": MOST_CALLS,
    "approval.answered": MOST_CALLS,
    "model.finished": MOST_CALLS,
}


class TaskFilters(Span):
    key: Text = None
    session: Text = None
    status: Literal["running", "completed", "failed", "cancelled", "error"] | None = None
    before: Text = None
    """The last task of the page before."""
    limit: Annotated[int, Field(ge=1, le=100)] = 50


@dataclass(frozen=True, slots=True)
class Glance:
    """A task's row, and the records that say most about it. Each may be missing."""

    row: TaskRow
    is_held: bool
    """It waits for a person's approval."""
    has_denial: bool
    started: Record | None
    first_call: Record | None
    finished: Record | None


@dataclass(frozen=True, slots=True)
class Outline:
    """A task's records, but for its proxied requests. Past the retention, it has no row."""

    id: str
    key: str
    row: TaskRow | None
    records: dict[str, list[Record]] = field(repr=False)
    """By event."""


class History:
    def __init__(self, services: Services, reader: Reader) -> None:
        self._services = services
        self._reader = reader

    async def rows(self, caller: Caller, filters: TaskFilters) -> list[TaskRow]:
        caller.require("submitter", "auditor")
        key = filters.key if "auditor" in caller.roles else caller.key
        if filters.key not in (None, key):
            return []

        def select() -> list[TaskRow]:
            table = TaskTable(self._services.database, self._reader.store)
            equal = {"key": key, "session_id": filters.session, "status": filters.status}
            span = filters.since, filters.until
            return table.newest(filters.limit, filters.before, span, **equal)

        return await self._reader.in_thread(select)

    async def glances(self, caller: Caller, filters: TaskFilters) -> list[Glance]:
        rows = await self.rows(caller, filters)
        held = {approval.task_id for approval in self._services.approvals.waiting()}
        # A task's own term is several times as quick to find as that and a common one.
        heads = await self._find([Wanted(_of(row.id), 3) for row in rows])
        denials = await self._find([Wanted(_of(row.id, decision="deny"), 1) for row in rows])
        ends = await self._find([Wanted(_of(row.id), 1, newest_first=True) for row in rows])
        glances = []
        for row, head, denial, end in zip(rows, heads, denials, ends, strict=True):
            if row.finished and not _first(end, "task.finished"):  # as after a download
                (end,) = await self._find([Wanted(_of(row.id, event="task.finished"), 1)])
            records = _first(head, "task.started"), _first(head, "call.decided")
            glances.append(
                Glance(row, row.id in held, bool(denial), *records, _first(end, "task.finished"))
            )
        return glances

    async def outline(self, caller: Caller, task_id: str) -> Outline:
        caller.require("submitter", "auditor")
        row = self._services.tasks.get(task_id)  # first: if it has ended, its records are all there
        found = await self._find([Wanted(_of(task_id, event=e), n) for e, n in _OUTLINE.items()])
        key = row.key if row else next((start["actor"]["key"] for start in found[0]), None)
        if not key or not (key == caller.key or "auditor" in caller.roles):
            raise GatewayError("not_found", "this key has no such task")
        return Outline(task_id, key, row, dict(zip(_OUTLINE, found, strict=True)))

    async def requests(self, task: Outline, start: int, end: int | None) -> list[Record]:
        """The first of the task's proxied requests between two records, each with its outcome."""
        view = self._services.log.view()
        decided, finished = [
            await self._reader.find(
                view,
                _of(task.id, event=event),
                start,
                end or view.checkpoint.size,
                MOST_REQUESTS * 2,  # they need not end in order
            )
            for event in ("request.decided", "request.finished")
        ]
        outcomes = {(record := entry.parse())["request"]: record for entry in finished}
        records = (entry.parse() for entry in decided[:MOST_REQUESTS])
        return [record | {"outcome": outcomes.get(record["request"], {})} for record in records]

    async def _find(self, wanted: Sequence[Wanted]) -> list[list[Record]]:
        return await self._reader.find_each(self._services.log.view(), wanted)


def _of(task_id: str, **facets: str) -> Query:
    return Query([("task", task_id), *facets.items()])


def _first(records: list[Record], event: str) -> Record | None:
    return next((record for record in records if record["event"] == event), None)
