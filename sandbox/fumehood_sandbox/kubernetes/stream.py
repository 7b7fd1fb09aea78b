"""An exec's WebSocket as asyncio streams. Each message begins with its stream's number."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress

from aiohttp import ClientError, ClientWebSocketResponse, WSMsgType

from ..runner.wire import CHUNK_SIZE

_STDIN, _STDOUT = b"\0", b"\1"
_KEPT_STDERR = 2000
_PING_SECONDS = 2
_SILENCE_SECONDS = 10


class Stream:
    """The API server passes pings on to the node, so silence means that one of the two is lost."""

    def __init__(
        self, websocket: ClientWebSocketResponse, on_silence: Callable[[], object]
    ) -> None:
        self._websocket = websocket
        self._on_silence = on_silence
        self._last_words = b""

    def last_words(self) -> str:
        return self._last_words.decode(errors="replace")

    async def carry(self, end: socket.socket) -> None:
        """Between the WebSocket and one end of a socket pair, until either closes."""
        reader, writer = await asyncio.open_connection(sock=end, limit=CHUNK_SIZE)
        parts = (self._send(reader), self._receive(writer), self._ping())
        tasks = [asyncio.create_task(part) for part in parts]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            writer.close()
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            with suppress(ClientError, OSError):
                await asyncio.wait_for(self._websocket.close(), 1)

    async def _send(self, reader: asyncio.StreamReader) -> None:
        """A ping waits behind what was sent before it, so bulk has pings all through it."""
        unpinged = 0
        while data := await reader.read(CHUNK_SIZE):
            await self._websocket.send_bytes(_STDIN + data)
            if (unpinged := unpinged + len(data)) >= CHUNK_SIZE:
                unpinged = 0
                await self._websocket.ping()

    async def _receive(self, writer: asyncio.StreamWriter) -> None:
        try:
            while (message := await self._websocket.receive(_SILENCE_SECONDS)).type is (
                WSMsgType.BINARY
            ):
                number, data = message.data[:1], message.data[1:]
                if number == _STDOUT:
                    writer.write(data)
                    await writer.drain()
                elif b'"Success"' not in data:  # which is how `hand_over.py` ended
                    self._last_words = (self._last_words + data)[-_KEPT_STDERR:]
        except TimeoutError:
            self._last_words = b"its node or the API server stopped answering"
            self._on_silence()

    async def _ping(self) -> None:
        while True:
            await asyncio.sleep(_PING_SECONDS)
            await self._websocket.ping()
