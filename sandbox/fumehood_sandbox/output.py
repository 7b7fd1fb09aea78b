"""What a call printed, in bounded memory."""

import codecs
from collections.abc import Awaitable, Callable
from typing import Literal

StreamName = Literal["stdout", "stderr"]
Listener = Callable[[StreamName, bytes], Awaitable[None]]

_CONTINUATION = bytes(range(0x80, 0xC0))


def whole_characters(data: bytes | bytearray) -> int:
    """The length of `data` without a UTF-8 character that is cut off at its end."""
    end = data[-3:]
    return len(data) - len(end) + codecs.utf_8_decode(end, "replace", False)[1]


class Capture:
    """Keeps the head and the tail of a stream, `limit` bytes in all."""

    def __init__(self, limit: int) -> None:
        self.total = 0
        self._half = limit // 2
        self._head = bytearray()
        self._tail = bytearray()

    @property
    def truncated(self) -> bool:
        return self.total > 2 * self._half

    def add(self, data: bytes) -> None:
        self.total += len(data)
        room = self._half - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[: -self._half]

    def kept(self) -> bytes:
        if not self.truncated:
            return bytes(self._head + self._tail)
        head = self._head[: whole_characters(self._head)]
        tail = self._tail[:3].lstrip(_CONTINUATION) + self._tail[3:]
        omitted = self.total - len(head) - len(tail)
        return b"%b\n[... %d bytes omitted ...]\n%b" % (bytes(head), omitted, bytes(tail))


class Output:
    """Both streams of one call. A listener hears every byte, and by waiting slows the tool down."""

    def __init__(self, limit: int, listener: Listener | None = None) -> None:
        self.stdout = Capture(limit)
        self.stderr = Capture(limit)
        self._listener = listener

    async def add(self, stream: StreamName, data: bytes) -> None:
        (self.stdout if stream == "stdout" else self.stderr).add(data)
        if self._listener:
            await self._listener(stream, data)
