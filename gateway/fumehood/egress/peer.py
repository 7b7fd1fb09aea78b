"""HTTP/1.1 on one connection, as its client or its server."""

import asyncio
import socket
from collections.abc import AsyncIterator
from typing import cast

import h11

MAX_HEAD_BYTES = 1 << 16
READ_BYTES = 1 << 18


class Peer:
    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        role: type[h11.CLIENT] | type[h11.SERVER],
        idle_seconds: float | None = None,
    ) -> None:
        self.reader = reader
        self.writer = writer
        self._idle_seconds = idle_seconds
        self._role = role
        self.restart()

    def restart(self) -> None:
        """Begin HTTP anew, as inside a tunnel."""
        self.http = h11.Connection(self._role, MAX_HEAD_BYTES)

    async def next_event(self) -> object:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            is_head = self.http.their_state in (h11.IDLE, h11.SEND_RESPONSE)
            async with asyncio.timeout(self._idle_seconds):
                self.http.receive_data(
                    await self.reader.read(MAX_HEAD_BYTES if is_head else READ_BYTES)
                )
        return event

    async def body(self) -> AsyncIterator[bytes]:
        """Trailers are dropped."""
        while isinstance(event := await self.next_event(), h11.Data):
            yield bytes(event.data)

    async def send(self, *events: h11.Event) -> None:
        if self.writer.is_closing():
            raise ConnectionResetError
        self.writer.write(b"".join(self.http.send(event) or b"" for event in events))
        async with asyncio.timeout(self._idle_seconds):
            await self.writer.drain()

    async def send_and_peek(self, event: h11.Event) -> bytes:
        """The first byte of the answer. It stays in the socket, where `start_tls` will find it."""
        loop, has_answer = asyncio.get_running_loop(), asyncio.Event()
        transport = cast(asyncio.Transport, self.writer.transport)
        transport.pause_reading()
        await self.send(event)
        with transport.get_extra_info("socket").dup() as copy:
            loop.add_reader(copy.fileno(), has_answer.set)
            try:
                await has_answer.wait()
                return bytes(copy.recv(1, socket.MSG_PEEK))
            finally:
                loop.remove_reader(copy.fileno())
                transport.resume_reading()

    def go_on(self) -> bool:
        """Get ready for another request, if the connection can carry one."""
        if self.http.our_state is self.http.their_state is h11.DONE:
            self.http.start_next_cycle()
            return True
        return False
