"""Reading a request: who sent it, and a body of bounded size that keeps arriving."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from starlette.requests import ClientDisconnect, Request
from starlette.types import Message, Receive

from ..errors import GatewayError
from ..gateway import Gateway
from ..identity import Caller
from ..parsing import M, parse_json, validate


def gateway_of(request: Request) -> Gateway:
    gateway: Gateway = request.scope["gateway"]
    return gateway


def caller_of(request: Request) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


async def body_chunks(request: Request) -> AsyncIterator[bytes]:
    idle_seconds = gateway_of(request).services.settings.current.timeouts.idle_ms / 1000
    is_whole = False
    while not is_whole:
        try:
            async with asyncio.timeout(idle_seconds):
                message = await request.receive()
        except TimeoutError:
            raise GatewayError("timeout", "the request's body stopped arriving", "idle") from None
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        if "caller" in request.scope:  # a signed body is read before its caller is known
            gateway_of(request).services.endings.check(caller_of(request))
        is_whole = not message.get("more_body")
        yield message.get("body", b"")


async def read_bytes(request: Request) -> bytes:
    most_mb = gateway_of(request).services.settings.current.limits.request_mb
    size, chunks = int(request.headers.get("content-length", 0)), []
    if size <= most_mb << 20:
        size = 0
        async for chunk in body_chunks(request):
            chunks.append(chunk)
            if (size := size + len(chunk)) > most_mb << 20:
                break
    if size > most_mb << 20:
        message = f"the body is over limits.request_mb, {most_mb} MB; send large files as an upload"
        raise GatewayError("too_large", message)
    return b"".join(chunks)


def replaying(body: bytes, receive: Receive) -> Receive:
    """For the next reader of a body that has been read."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def again() -> Message:
        return unread.pop() if unread else await receive()

    return again


def parse_body(body: bytes) -> Any:
    try:
        return parse_json(body or b"{}")
    except ValueError as error:
        message = f"the body cannot be read as JSON: {str(error)[:300]}"
        raise GatewayError("invalid_request", message) from None


async def read_body(request: Request, model: type[M]) -> M:
    return validate(model, parse_body(await read_bytes(request)))
