"""The one place where values and errors become HTTP responses."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping
from urllib.parse import quote

from pydantic_core import to_json
from starlette.responses import Response, StreamingResponse

from ..errors import Code, GatewayError
from ..tasks.events import fault

STATUS: dict[Code, int] = {
    "unauthenticated": 401,
    "denied": 403,
    "forbidden": 403,
    "not_found": 404,
    "cancelled": 409,
    "conflict": 409,
    "storage_full": 413,
    "too_large": 413,
    "invalid_request": 422,
    "busy": 429,
    "internal": 500,
    "max_steps": 502,
    "model_error": 502,
    "engine_unavailable": 503,
    "interrupted": 503,
    "log_damaged": 503,
    "log_unavailable": 503,
    "no_model": 503,
    "storage_unavailable": 503,
    "timeout": 504,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}
_NEVER_A_PAGE = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


def json_reply(
    value: object, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    headers = {**_NEVER_A_PAGE, **_HEADERS.get(status, {}), **(headers or {})}
    return Response(to_json(value), status, headers, "application/json")


def error_reply(error: GatewayError, status: int | None = None) -> Response:
    return json_reply({"error": fault(error)}, status or STATUS[error.code])


def attachment(
    chunks: Iterator[bytes] | AsyncIterator[bytes], name: str, media_type: str
) -> Response:
    """Files are what tool code wrote, so no browser may take one for a page."""

    headers = _NEVER_A_PAGE | {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}",
        "Content-Security-Policy": "sandbox; default-src 'none'",
    }
    body = _on_the_loop(chunks) if isinstance(chunks, Iterator) else chunks
    return StreamingResponse(body, headers=headers, media_type=media_type)


async def _on_the_loop(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    """Starlette would use threads, and the store's connection belongs to the loop's."""
    for chunk in chunks:
        yield chunk
        await asyncio.sleep(0)
