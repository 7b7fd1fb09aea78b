"""Server-sent events."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager, suppress

from pydantic_core import to_json
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from ..tasks.events import Event
from ..tasks.feed import Feed

_LINGER_SECONDS = 120
# JSON leaves U+0085, U+2028 and U+2029 bare, and some clients split lines at them.
_LINE_SEPARATORS = re.compile(rb"\xc2\x85|\xe2\x80[\xa8\xa9]")


def encode(event: Event) -> bytes:
    data = to_json(event.data)
    if not data.isascii():
        data = _LINE_SEPARATORS.sub(lambda match: b"\\u%04x" % ord(match[0].decode()), data)
    return b"event: %b\ndata: %b\nid: %d\n\n" % (event.type.encode(), data, event.id)


@contextmanager
def until_disconnect(receive: Receive) -> Iterator[asyncio.Task[None]]:
    """Gives a task that ends when the caller has gone."""

    async def watch() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass

    watcher = asyncio.create_task(watch())
    try:
        yield watcher
    finally:
        watcher.cancel()


class EventStream(Response):
    media_type = "text/event-stream"

    def __init__(
        self,
        task_id: str,
        feed: Feed,
        batches: AsyncIterator[list[Event]],
        on_leaving: Callable[[], None] = lambda: None,
    ) -> None:
        self._feed = feed
        self._batches = batches
        self._on_leaving = on_leaving
        self.status_code = 200
        self.background = None
        # The last two keep proxies from compressing or buffering, which would hold events back.
        self.init_headers(
            {
                "X-Task-Id": task_id,
                "Cache-Control": "no-store, no-transform",
                "X-Accel-Buffering": "no",
            }
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        sender = asyncio.create_task(self._send_all(send))
        try:
            with until_disconnect(receive) as gone:
                await asyncio.wait([sender, gone], return_when=asyncio.FIRST_COMPLETED)
        finally:
            sender.cancel()
            self._on_leaving()

    async def _send_all(self, send: Send) -> None:
        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        async for events in self._batches:
            body = b"".join(map(encode, events)) or b": heartbeat\n\n"
            if not await self._deliver(send, body):
                return
        await send({"type": "http.response.body"})

    async def _deliver(self, send: Send, body: bytes) -> bool:
        """A caller that does not read is waited for while its task runs, and then a little."""
        while True:
            had_ended = self._feed.ended.is_set()
            with suppress(TimeoutError):  # the server waits for room before it writes anything
                async with asyncio.timeout(_LINGER_SECONDS):
                    await send({"type": "http.response.body", "body": body, "more_body": True})
                return True
            if had_ended:
                return False
