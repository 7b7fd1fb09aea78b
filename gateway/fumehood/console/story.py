"""A task as it happened. Its calls come from the log, and what a model said from the store."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from fumehood_audit import Record

from ..audit.history import MOST_CALLS, Outline
from ..store.contents import EMPTY
from ..store.tasks import TaskTable
from ..tasks.events import Event
from .formats import arguments_gist, gist, seconds_of
from .visit import Visit

_TAIL_CHARACTERS = 8000


@dataclass
class Turn:
    """What the model did before a call, or at the end."""

    requests: list[Record] = field(default_factory=list)
    thought: list[str] = field(default_factory=list)
    text: list[str] = field(default_factory=list)


@dataclass
class Step:
    number: int
    asked: Record
    decided: Record
    """The same as `asked`, unless a person had to approve it."""
    finished: Record | None = None
    answer: Record | None = None
    status: str = "running"
    turn: Turn = field(default_factory=Turn)
    tail: str = ""
    """The end of its output, so far."""
    workspace: str = EMPTY


class Story:
    def __init__(self, outline: Outline, started: Record, events: Iterable[Event]) -> None:
        records = outline.records
        self.outline = outline
        self.started = started
        self.finished = next(iter(records["task.finished"]), None)
        self.status: str = self.finished["status"] if self.finished else "running"
        # Its last events follow its last record.
        self.is_live = not self.finished or bool(outline.row and not outline.row.finished)
        self.began = seconds_of(started["time"])
        ended = seconds_of(self.finished["time"] if self.finished else None)
        self.seconds = max(ended - self.began, 1e-6)
        self.tokens = sum(
            request.get("input_tokens", 0) + request.get("output_tokens", 0)
            for request in records["model.finished"]
        )
        self.error: str | None = None
        self.last_turn = Turn()
        self.first_workspace = _first_workspace(records)
        by_call = self._gather(records)
        self.is_cut = len(by_call) > MOST_CALLS
        self.steps = list(by_call.values())[:MOST_CALLS]
        if self.steps and self.steps[-1].status == "waiting":
            self.status = "waiting"
        self._listen(events, by_call)
        self._place(records["model.finished"])

    @classmethod
    async def load(cls, visit: Visit, task_id: str) -> "Story":
        gateway, reader = visit.gateway, visit.gateway.reader
        outline = await visit.console.history.outline(visit.caller, task_id)
        row = outline.row
        so_far = list(gateway.tasks.feed(row).history) if row and not row.finished else None

        def tell() -> Story:
            if starts := outline.records["task.started"]:
                started = reader.evidence(starts[0]).whole_fields()
            else:  # its first record is on its way to the disk
                started = {"time": row and row.created, "session_id": row and row.session_id}
            stored = TaskTable(gateway.services.database, reader.store).events(task_id)
            return cls(outline, started, stored if so_far is None else so_far)

        return await reader.in_thread(tell)

    @property
    def title(self) -> str:
        if "input" in self.started:
            return gist(self.started["input"])
        first = self.steps[0].decided if self.steps else None
        return (first and (arguments_gist(first["arguments"]) or first["tool"])) or self.outline.id

    def share(self, seconds: float) -> float:
        """How far into the task that moment is, in percent."""
        return round(min(max((seconds - self.began) / self.seconds, 0), 1) * 100, 2)

    def _gather(self, records: dict[str, list[Record]]) -> dict[str, Step]:
        steps: dict[str, Step] = {}
        answers = {record["approval_id"]: record for record in records["approval.answered"]}
        for record in records["call.decided"]:
            step = steps.setdefault(record["call_id"], Step(len(steps) + 1, record, record))
            step.decided, step.answer = record, answers.get(record.get("approval_id"))
        ends, workspace = {r["call_id"]: r for r in records["call.finished"]}, self.first_workspace
        for call_id, step in steps.items():
            step.finished = ends.get(call_id)
            step.workspace = workspace = (step.finished or {}).get("workspace", workspace)
            if step.finished:
                step.status = step.finished["status"]
            elif step.decided["decision"] == "deny":
                step.status = "denied"
            elif self.finished:
                step.status = "cancelled"
            elif step.decided["decision"] == "approval":
                step.status = "waiting"
        return steps

    def _listen(self, events: Iterable[Event], steps: dict[str, Step]) -> None:
        tails: dict[str, str] = defaultdict(str)
        for _, kind, data in events:
            if kind == "thought":
                self.last_turn.thought.append(data["text"])
            elif kind == "token":
                self.last_turn.text.append(data["text"])
            elif kind == "tool_call" and data["id"] in steps:
                steps[data["id"]].turn, self.last_turn = self.last_turn, Turn()
            elif kind == "tool_output":
                tails[data["id"]] = (tails[data["id"]] + data["text"])[-_TAIL_CHARACTERS:]
            elif kind == "tool_result":
                tails[data["id"]] = data["result"][-_TAIL_CHARACTERS:]
            elif kind == "error":
                self.error = data["message"]
        for call_id, step in steps.items():
            step.tail = tails[call_id]

    def _place(self, requests: list[Record]) -> None:
        steps = iter(self.steps)
        step = next(steps, None)
        for request in requests:
            while step and step.asked["seq"] < request["seq"]:
                step = next(steps, None)
            (step.turn if step else self.last_turn).requests.append(request)


def _first_workspace(records: dict[str, list[Record]]) -> str:
    before = (record.get("workspace_before") for record in records["call.finished"])
    unchanged = (r.get("workspace") for r in records["task.seeded"] + records["task.finished"])
    return next(filter(None, (*before, *unchanged)), EMPTY)
