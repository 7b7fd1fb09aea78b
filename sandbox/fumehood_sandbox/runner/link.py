"""The runner's end of the channel."""

from __future__ import annotations

import os

from . import wire


class Link:
    """When the gateway goes, so does the runner, and with PID 1 every process in the container."""

    def __init__(self) -> None:
        self._unsent = bytearray()

    @property
    def has_unsent(self) -> bool:
        return bool(self._unsent)

    def receive(self) -> tuple[int, bytearray]:
        header = self._read(wire.HEADER_SIZE)
        return header[0], self._read(int.from_bytes(header[1:], "big"))

    def send(self, kind: int, payload: bytes = b"") -> None:
        """Frames wait for `flush`: each write wakes several processes on its way out."""
        self._unsent += wire.frame(kind, payload)
        if len(self._unsent) >= wire.CHUNK_SIZE:
            self.flush()

    def flush(self) -> None:
        while self._unsent:
            del self._unsent[: os.write(1, self._unsent)]

    def _read(self, size: int) -> bytearray:
        data = bytearray(size)
        rest = memoryview(data)
        while rest:
            rest = rest[os.readv(0, [rest]) or os._exit(0) :]
        return data
