"""A response on its way back. From a host that has secrets, all of it passes the mask."""

from collections.abc import AsyncIterator

import h11

from fumehood_sandbox.runner.inflating import ENCODINGS, Inflater
from fumehood_secrets import Mask

from .request import HOP_BY_HOP, Headers, RefusalError

_BLINDING = ("range", "if-range", "request-range", "accept-encoding", "accept-charset")


def keep_readable(headers: Headers) -> Headers:
    """Asks for the response whole and plain."""
    return [*(h for h in headers if h[0] not in _BLINDING), ("accept-encoding", "identity")]


def pass_on(
    head: h11.Response, body: AsyncIterator[bytes], mask: Mask
) -> tuple[h11.Response, AsyncIterator[bytes]]:
    dropped = {name.encode() for name in (*HOP_BY_HOP, "proxy-authenticate", "alt-svc")}
    if mask:
        encodings = [value.lower() for name, value in head.headers if name == b"content-encoding"]
        if encodings in ([name.encode()] for name in ENCODINGS):
            body, dropped = _inflate(body), dropped | {b"content-encoding", b"content-length"}
        elif encodings not in ([], [b"identity"]) or head.status_code == 206:
            raise RefusalError("the response is partial or encoded, so it cannot be masked", 502)
        body = _masked(body, mask)
    headers = [
        (mask.whole(name), mask.whole(value))
        for name, value in head.headers.raw_items()
        if name.lower() not in dropped
    ]
    return h11.Response(
        status_code=head.status_code, headers=headers, reason=mask.whole(head.reason)
    ), body


async def _masked(body: AsyncIterator[bytes], mask: Mask) -> AsyncIterator[bytes]:
    async for chunk in body:
        yield mask.feed(chunk)
    yield mask.finish()


async def _inflate(body: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    inflater = Inflater()
    async for chunk in body:
        for piece in inflater.feed(chunk):
            yield piece
    yield inflater.finish()
