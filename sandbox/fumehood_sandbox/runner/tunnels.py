"""Connections to the proxy, carried over the channel. The runner and the gateway both use this.

Each end may send `WINDOW` bytes that the other has not yet passed on. So one slow connection holds
up no other, and neither end buffers without bound.
"""

from __future__ import annotations

import os

from . import wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

WINDOW = 1 << 20
MAX_OPEN = 128


class Tunnel:
    """One connection. It owns its descriptor, which does not block."""

    def __init__(self, number: bytes, descriptor: int, send: Callable[[int, bytes], None]) -> None:
        self.descriptor = descriptor
        self._number = number
        self._send = send
        self._credit = WINDOW
        self._pending = bytearray()
        self._has_ended = False
        self._other_end_has = False

    @property
    def wants_read(self) -> bool:
        return self._credit > 0 and not (self._has_ended or self._other_end_has)

    @property
    def wants_write(self) -> bool:
        return bool(self._pending) and not self._has_ended

    @property
    def is_over(self) -> bool:
        return self._has_ended or (self._other_end_has and not self._pending)

    def receive(self, kind: int, data: bytes | bytearray) -> None:
        """Raises `ValueError` if the other end oversteps the window."""
        if kind == wire.TUNNEL_DATA:
            self._pending += data
            if len(self._pending) > WINDOW:
                raise ValueError("more bytes than the window allows")
            self.write()
        elif kind == wire.TUNNEL_ROOM:
            self._credit = min(WINDOW, self._credit + int.from_bytes(data[:4], "big"))
        else:
            self._other_end_has = True

    def read(self) -> None:
        try:
            data = os.read(self.descriptor, min(self._credit, wire.CHUNK_SIZE))
        except BlockingIOError:
            return
        except OSError:
            data = b""
        self._credit -= len(data)
        self._has_ended = not data
        if data:
            self._send(wire.TUNNEL_DATA, self._number + data)

    def write(self) -> None:
        try:
            written = os.write(self.descriptor, self._pending)
        except BlockingIOError:
            return
        except OSError:
            self._has_ended = True
            return
        del self._pending[:written]
        self._send(wire.TUNNEL_ROOM, self._number + written.to_bytes(4, "big"))

    def close(self) -> None:
        os.close(self.descriptor)
        self._send(wire.TUNNEL_END, self._number)
