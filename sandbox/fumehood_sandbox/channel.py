"""The gateway's end of the channel. Whatever arrives is untrusted: bounded, and never executed."""

import asyncio
import marshal
from typing import Any

from .engine import Started
from .errors import ChannelError
from .runner import wire
from .runner.tunnels import MAX_OPEN, WINDOW

_MARSHAL_VERSION = 4  # read by every Python that the runner supports


def encode(value: Any) -> bytes:
    return marshal.dumps(value, _MARSHAL_VERSION)


class Channel:
    def __init__(self, started: Started) -> None:
        self._started = started
        self._header: bytes | None = None

    @property
    def is_closed(self) -> bool:
        return self._started.reader.at_eof() or self._started.writer.is_closing()

    @property
    def is_clogged(self) -> bool:
        """More is unread than all the windows allow, so the runner is not keeping count."""
        return self._started.writer.transport.get_write_buffer_size() > 2 * MAX_OPEN * WINDOW

    def write(self, data: bytes) -> None:
        if not self.is_closed:  # which the next `receive` reports
            self._started.writer.write(data)

    def send(self, kind: int, payload: bytes = b"") -> None:
        self.write(wire.frame(kind, payload))

    async def drain(self) -> None:
        try:
            await self._started.writer.drain()
        except OSError:
            raise self._closed() from None

    async def receive(self) -> tuple[int, bytes]:
        """Safe to cancel: a frame is consumed whole or not at all."""
        reader = self._started.reader
        try:
            header = self._header = self._header or await reader.readexactly(wire.HEADER_SIZE)
            size = int.from_bytes(header[1:])
            if size > wire.MAX_PAYLOAD:
                raise ChannelError(f"the container sent a frame of {size} bytes")
            payload = await reader.readexactly(size)
        except (asyncio.IncompleteReadError, OSError):
            raise self._closed() from None
        self._header = None
        return header[0], payload

    async def expect(self, kind: int) -> bytes:
        received, payload = await self.receive()
        if received != kind:
            raise unexpected(received)
        return payload

    def close(self) -> None:
        self._started.writer.transport.abort()

    def _closed(self) -> ChannelError:
        words = self._started.last_words().strip().splitlines()[-1:]
        return ChannelError(": ".join(["the container ended unexpectedly", *words]))


def unexpected(kind: int) -> ChannelError:
    return ChannelError(f"the container sent a frame of kind {kind} out of turn")
