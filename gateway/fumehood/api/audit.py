"""`/v1/audit`, the policy's review, and backups."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic_core import to_json

from ..admin.policy import Draft
from ..audit.auditor import Export, Search
from ..audit.filters import Filters
from ..audit.policy_review import Hypothetical, Replay
from ..gateway import Gateway
from ..identity import Caller
from . import openapi
from .replies import attachment, json_reply
from .requests import caller_of, gateway_of, read_body

router = APIRouter(prefix="/v1", tags=["audit"])

_LINES = "application/x-ndjson"


@router.get("/audit")
async def search(request: Request, search: Annotated[Search, Query()]) -> Response:
    """Records, read from the log itself. Give `next` as `before`, or as `start`, to go on."""
    return json_reply(await gateway_of(request).auditor.search(caller_of(request), search))


@router.get("/audit/export", response_class=Response)
async def export(request: Request, export: Annotated[Export, Query()]) -> Response:
    return await export_reply(gateway_of(request), caller_of(request), export)


async def export_reply(gateway: Gateway, caller: Caller, export: Export) -> Response:
    chunks = await gateway.auditor.export(caller, export)
    if export.format == "csv":
        return attachment(chunks, "audit.csv", "text/csv")
    return attachment(chunks, f"audit-{export.format}.jsonl", _LINES)


@router.get("/audit/tasks/{task_id}", response_class=Response)
async def timeline(request: Request, task_id: str) -> Response:
    """The task's records, one a line, with whole arguments, outputs and file diffs."""
    records = await gateway_of(request).auditor.timeline(caller_of(request), task_id)
    return attachment((to_json(record) + b"\n" async for record in records), "task.jsonl", _LINES)


@router.get("/audit/receipts/{seq}")
async def prove_inclusion(request: Request, seq: int) -> Response:
    return json_reply(await gateway_of(request).auditor.receipt(caller_of(request), seq))


@router.get("/audit/consistency/{old_size}")
async def prove_consistency(request: Request, old_size: int) -> Response:
    """The checkpoint, and an RFC 6962 proof that it extends the one of `old_size` records."""
    return json_reply(gateway_of(request).auditor.consistency(caller_of(request), old_size))


@router.post("/policy/check", openapi_extra=openapi.takes(Draft))
async def check(request: Request) -> Response:
    """The `problems`, `mistakes` and `warnings` of the plugins and of the policy, or a draft."""
    draft = await read_body(request, Draft)
    return json_reply(await gateway_of(request).policy.examine(caller_of(request), draft))


@router.post("/policy/explain", openapi_extra=openapi.takes(Hypothetical))
async def explain(request: Request) -> Response:
    """Which rules would decide a call, or a request. Nothing runs."""
    call = await read_body(request, Hypothetical)
    return json_reply(gateway_of(request).policy_review.explain(caller_of(request), call))


@router.post("/policy/replay", openapi_extra=openapi.takes(Replay))
async def replay(request: Request) -> Response:
    """The recorded calls and requests that a draft policy would decide otherwise."""
    draft = await read_body(request, Replay)
    return json_reply(await gateway_of(request).policy_review.replay(caller_of(request), draft))


@router.post("/policy/suggest", openapi_extra=openapi.takes(Filters))
async def suggest(request: Request) -> Response:
    """Narrow rules that cover the recorded calls and requests of `key`."""
    filters = await read_body(request, Filters)
    return json_reply(await gateway_of(request).policy_review.suggest(caller_of(request), filters))


@router.post("/backup", responses=openapi.GIVES_TAR, response_class=Response)
async def back_up(request: Request) -> Response:
    chunks = await gateway_of(request).back_up(caller_of(request))
    return attachment(chunks, "fumehood-backup.tar", "application/x-tar")
