"""`/run`, `/stream` and `/v1/tasks`."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response

from fumehood_sandbox import Entry, normalise

from ..errors import GatewayError
from ..parsing import validate
from ..store.tasks import TaskRow
from ..tasks.events import RunBody, TaskStatus
from ..tasks.fold import fold
from ..tasks.service import Submission, describe_task
from ..tasks.spec import TaskSpec
from ..workspaces import artifacts
from . import openapi
from .replies import STATUS, attachment, json_reply
from .requests import caller_of, gateway_of, parse_body, read_bytes
from .sse import EventStream, until_disconnect

router = APIRouter(tags=["tasks"])

_IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "Sent again with the same body, it gives the same task, and runs nothing",
    "schema": {"type": "string", "maxLength": 256},
}
_TAKES_TASK = openapi.takes(TaskSpec) | {"parameters": [_IDEMPOTENCY_KEY]}
_GIVES_RESULT = openapi.gives("The task's result", "application/json", openapi.schema_of(RunBody))


@router.post("/run", openapi_extra=_TAKES_TASK, responses=_GIVES_RESULT)
async def run(request: Request) -> Response:
    """Run a task, and answer when it has ended."""
    task = await _submit(request, is_live=False)
    with until_disconnect(request.receive) as gone:
        gone.add_done_callback(lambda _: task.abandon())
        await task.feed.ended.wait()
    body = fold(task.feed.history)
    status = STATUS[body["error"]["code"]] if "error" in body else 200
    return json_reply(body, status, {"X-Task-Id": task.task_id})


@router.post(
    "/stream", openapi_extra=_TAKES_TASK, responses=openapi.GIVES_EVENTS, response_class=Response
)
async def stream(request: Request) -> Response:
    """Run a task, and send its events as they happen."""
    task = await _submit(request, is_live=True)
    return EventStream(task.task_id, task.feed, task.events(), task.abandon)


@router.post("/v1/tasks", openapi_extra=_TAKES_TASK, status_code=202)
async def start_task(request: Request) -> Response:
    """Start a detached task, and answer at once with its id."""
    task = await _submit(request, is_live=False)
    await gateway_of(request).services.log.commit()  # the id is given once its start is on record
    return json_reply({"task_id": task.task_id}, 202, {"X-Task-Id": task.task_id})


@router.get("/v1/tasks")
async def list_tasks(
    request: Request,
    session_id: str | None = None,
    status: TaskStatus | None = None,
    before: Annotated[str | None, Query(description="The last task_id of the page before")] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> Response:
    """The key's tasks, or for an auditor all tasks, newest first."""
    newest = gateway_of(request).tasks.newest
    rows = newest(caller_of(request), limit, before, session_id=session_id, status=status)
    return json_reply({"tasks": [describe_task(row) for row in rows]})


@router.get("/v1/tasks/{task_id}")
async def get_task(request: Request, task_id: str) -> Response:
    """The task, with as much of its result as there is."""
    return json_reply(gateway_of(request).tasks.report(caller_of(request), task_id))


@router.post("/v1/tasks/{task_id}/cancel")
async def cancel_task(request: Request, task_id: str) -> Response:
    """Answers once the task has ended."""
    status = await gateway_of(request).tasks.cancel(caller_of(request), task_id)
    return json_reply({"task_id": task_id, "status": status})


@router.get("/v1/tasks/{task_id}/events", responses=openapi.GIVES_EVENTS, response_class=Response)
async def task_events(
    request: Request, task_id: str, last_event_id: Annotated[int, Header(ge=0)] = 0
) -> Response:
    """The events after `Last-Event-ID`, and then the rest live. 204 if none is left to come."""
    gateway, caller = gateway_of(request), caller_of(request)
    feed = gateway.tasks.feed(gateway.tasks.get(caller, task_id))
    if feed.ended.is_set() and all(event.id <= last_event_id for event in feed.history[-1:]):
        return Response(status_code=204)
    revoked = gateway.authenticator.revoked[caller.key]
    return EventStream(task_id, feed, feed.replay(last_event_id, until=revoked))


@router.get("/v1/tasks/{task_id}/artifacts", responses=openapi.GIVES_TAR, response_class=Response)
async def get_artifacts(request: Request, task_id: str) -> Response:
    """The files that the task's `artifacts` name, as the task left them."""
    row, entries = await _artifacts(request, task_id)
    chunks = await gateway_of(request).transfers.download_artifacts(
        caller_of(request), row, entries
    )
    return attachment(chunks, "artifacts.tar", "application/x-tar")


@router.get("/v1/tasks/{task_id}/artifacts/{path:path}", response_class=Response)
async def get_artifact(request: Request, task_id: str, path: str) -> Response:
    row, entries = await _artifacts(request, task_id)
    download = gateway_of(request).transfers.download_file
    chunks = await download(caller_of(request), row.key, entries, normalise(path), task_id=task_id)
    return attachment(chunks, path.rpartition("/")[2], "application/octet-stream")


async def _submit(request: Request, is_live: bool) -> Submission:
    caller, idempotency_key = caller_of(request), request.headers.get("idempotency-key")
    caller.require("submitter")
    if len(idempotency_key or "") > 256:
        raise GatewayError("invalid_request", "an Idempotency-Key has at most 256 characters")
    body = await read_bytes(request)
    submit = gateway_of(request).tasks.submit
    spec = validate(TaskSpec, parse_body(body))
    return await submit(caller, spec, len(body), is_live, idempotency_key)


async def _artifacts(request: Request, task_id: str) -> tuple[TaskRow, dict[str, Entry]]:
    gateway = gateway_of(request)
    row = gateway.tasks.get(caller_of(request), task_id)
    if row.workspace is None:
        raise GatewayError("conflict", "the task is still running, or a crash cut it short")
    workspace = gateway.transfers.load(row.key, row.workspace)
    return row, await asyncio.to_thread(artifacts.select, workspace, row.artifacts)
