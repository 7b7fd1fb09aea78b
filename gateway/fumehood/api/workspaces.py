"""`/v1/uploads` and `/v1/sessions`."""

from collections.abc import Mapping
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response

from fumehood_sandbox import Entry, normalise

from ..tasks.spec import SESSION_ID
from ..workspaces.uploads import SOURCE
from . import openapi
from .replies import attachment, json_reply
from .requests import body_chunks, caller_of, gateway_of

router = APIRouter(prefix="/v1", tags=["workspaces"])

SessionId = Annotated[str, Path(pattern=SESSION_ID)]
Source = Annotated[
    str | None,
    Query(
        pattern=SOURCE,
        description="Names the folder. Its next upload to a session removes what it no longer has.",
    ),
]


@router.post("/uploads", openapi_extra=openapi.TAKES_TAR)
async def upload(request: Request, source: Source = None) -> Response:
    """Store a tar or tar.gz. A task that names the answer's `upload` begins with its files."""
    transfers = gateway_of(request).transfers
    return json_reply(await transfers.upload(caller_of(request), body_chunks(request), source))


@router.get("/sessions")
async def list_sessions(
    request: Request,
    after: Annotated[str, Query(description="The last id of the page before")] = "",
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> Response:
    return json_reply(
        {"sessions": gateway_of(request).sessions.page(caller_of(request), after, limit)}
    )


@router.delete("/sessions/{session_id}", status_code=204)
async def delete_session(request: Request, session_id: SessionId) -> None:
    """Forget its conversation and its workspace, once its running task has ended."""
    await gateway_of(request).sessions.delete(caller_of(request), session_id)


@router.put("/sessions/{session_id}/workspace", openapi_extra=openapi.TAKES_TAR)
async def put_workspace(request: Request, session_id: SessionId, source: Source = None) -> Response:
    """Replace the session's workspace with a tar or tar.gz. This makes the session if need be."""
    gateway, caller = gateway_of(request), caller_of(request)
    stored = await gateway.transfers.upload(caller, body_chunks(request), source, session_id)
    await gateway.sessions.replace_workspace(caller, session_id, str(stored["upload"]))
    return json_reply(stored)


@router.get(
    "/sessions/{session_id}/workspace", responses=openapi.GIVES_TAR, response_class=Response
)
async def get_workspace(request: Request, session_id: SessionId) -> Response:
    caller, entries = caller_of(request), _entries(request, session_id)
    chunks = await gateway_of(request).transfers.download_workspace(caller, session_id, entries)
    return attachment(chunks, "workspace.tar", "application/x-tar")


@router.get("/sessions/{session_id}/files/{path:path}", response_class=Response)
async def get_file(request: Request, session_id: SessionId, path: str) -> Response:
    caller, entries = caller_of(request), _entries(request, session_id)
    download = gateway_of(request).transfers.download_file
    chunks = await download(caller, caller.key, entries, normalise(path), session_id=session_id)
    return attachment(chunks, path.rpartition("/")[2], "application/octet-stream")


def _entries(request: Request, session_id: str) -> Mapping[str, Entry]:
    gateway, caller = gateway_of(request), caller_of(request)
    session = gateway.sessions.get(caller, session_id)
    return gateway.transfers.load(caller.key, session.workspace).entries
