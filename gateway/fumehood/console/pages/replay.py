"""A task or a session, step by step."""

from typing import Any

from starlette.responses import Response

from fumehood_audit import Record
from fumehood_sandbox import HOME

from ...api.replies import attachment
from ...audit.evidence import Evidence
from ...audit.history import MOST_REQUESTS, TaskFilters
from ...errors import GatewayError
from ...parsing import validate
from .. import exhibits
from ..formats import as_text
from ..story import Step, Story
from ..visit import Visit

_STEPS_SHOWN = 100
_TASKS_SHOWN = 10


async def task(visit: Visit) -> Response:
    story = await _open(visit)
    step = _step(story, visit.query.get("step"))
    first = max((step.number if step else 0) - 1, 0) // _STEPS_SHOWN * _STEPS_SHOWN
    values: dict[str, Any] = {"place": None, "call": None}
    if (asked := visit.request.query_params.get("path")) is not None:
        path, finished = _path(asked), step.finished if step else None
        workspace = step.workspace if step else story.first_workspace
        values["place"] = await visit.gateway.reader.in_thread(
            lambda: exhibits.place_in(_evidence(visit, story, finished), workspace, path, finished)
        )
    elif step:
        values["call"] = await _call(visit, story, step)
    shown = story.steps[first : first + _STEPS_SHOWN]
    return visit.page("task", story=story, step=step, shown=shown, **values)


async def session(visit: Visit) -> Response:
    key, name = visit.path["key"], visit.path["session"]
    wanted = {"key": key, "session": name, "before": visit.query.get("before")}
    filters = validate(TaskFilters, wanted | {"limit": _TASKS_SHOWN + 1})
    if not (rows := await visit.console.history.rows(visit.caller, filters)):
        raise GatewayError("not_found", "no stored task belongs to that session")
    await visit.note_view(session=name, of_key=key)
    stories = [await Story.load(visit, row.id) for row in reversed(rows[:_TASKS_SHOWN])]
    earlier = stories[0].outline.id if len(rows) > _TASKS_SHOWN else None
    return visit.page("session", key=key, name=name, stories=stories, earlier=earlier)


async def download(visit: Visit) -> Response:
    """Of a step: a file of its workspace, or the whole of an output or of its arguments."""
    story, reader = await _open(visit), visit.gateway.reader
    step, part = _step(story, visit.query.get("step")), visit.query.get("part")
    if (path := visit.request.query_params.get("path")) is not None:
        workspace = step.workspace if step else story.first_workspace
        entries = await reader.in_thread(
            lambda: exhibits.entries_of(_evidence(visit, story, None), workspace)
        )
        chunks = await visit.gateway.transfers.download_file(
            visit.caller, story.outline.key, entries, path, task_id=story.outline.id
        )
        return attachment(chunks, path.rpartition("/")[2], "application/octet-stream")

    def read() -> bytes:
        if step and part == "arguments":
            return as_text(reader.evidence(step.decided).whole_fields()[part]).encode()
        if step and step.finished and part in ("stdout", "stderr") and part in step.finished:
            return reader.evidence(step.finished).get(step.finished[part]["sha256"])
        raise GatewayError("not_found", "that step has no such part")

    data = await reader.in_thread(read)
    return attachment(iter([data]), f"{part}.txt", "application/octet-stream")


def _path(asked: str) -> str:
    """A link has a slash before the entry's path, so one into HOME begins with two."""
    return (asked[1:] if asked.startswith(f"/{HOME}") else asked.lstrip("/")).rstrip("/")


async def _open(visit: Visit) -> Story:
    story = await Story.load(visit, visit.path["task"])
    await visit.note_view(task=story.outline.id)
    return story


def _step(story: Story, asked: str | None) -> Step | None:
    """None is the task's start. Unasked, a running task is followed, and an ended one opens at
    the first call that went wrong."""
    if asked is None:
        wrong = (step for step in story.steps if story.finished and step.status != "ok")
        return next(wrong, story.steps[-1] if story.steps else None)
    if asked not in map(str, range(len(story.steps) + 1)):
        raise GatewayError("not_found", "the task has no such step")
    return story.steps[int(asked) - 1] if int(asked) else None


def _evidence(visit: Visit, story: Story, record: Record | None) -> Evidence:
    return visit.gateway.reader.evidence(record or {"actor": {"key": story.outline.key}})


async def _call(visit: Visit, story: Story, step: Step) -> dict[str, Any]:
    reader, decided, finished = visit.gateway.reader, step.decided, step.finished

    def read() -> dict[str, Any]:
        outcome = finished and exhibits.outcome_of(reader.evidence(finished), finished)
        return {"decided": reader.evidence(decided).whole_fields(), "outcome": outcome}

    requests = []
    if decided["decision"] == "allow":
        end = finished["seq"] if finished else None
        requests = await visit.console.history.requests(story.outline, decided["seq"], end)
    rules: dict[str, str | None] = {}
    if visit.may("auditor"):  # a submitter is not shown the policy
        then = await visit.gateway.services.rules.recall(decided["policy"])
        texts = {r.id: r.text for r in then.policy.rules.values()} if then and then.policy else {}
        rules = {name: texts.get(name) for name in decided["rules"]}
    more = {"requests": requests, "has_more_requests": len(requests) == MOST_REQUESTS}
    return await reader.in_thread(read) | more | {"rules": rules}
