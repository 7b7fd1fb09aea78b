"""Requests and tasks over HTTP/1.1."""

import json
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing, suppress
from hashlib import sha256
from typing import NamedTuple

import h11

from . import signing
from .errors import ConnectionLostError, Json, refusal
from .events import Event, EventParser
from .io import READ_SIZE, Socket
from .link import Idle, Link, closing_on_error


class Content(NamedTuple):
    media_type: str
    size: int
    sha256: str
    chunks: Iterable[bytes]

    @classmethod
    def of_json(cls, data: bytes) -> "Content":
        chunks = [data[start : start + READ_SIZE] for start in range(0, len(data), READ_SIZE)]
        return cls("application/json", len(data), sha256(data).hexdigest(), chunks)


class Http:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._idle = Idle[h11.Connection]()

    def close(self) -> None:
        self._idle.close()

    async def info(self) -> Json:
        return await self.json("GET", "/v1/info", Content.of_json(b""), self._link.idle_timeout)

    async def run(self, task: bytes, key: str) -> Json:
        return await self.json("POST", "/run", Content.of_json(task), None, key)

    async def stream(self, task: bytes, key: str) -> AsyncGenerator[Event, None]:
        parser, silence = EventParser(), self._link.idle_timeout
        chunks = self.exchange("POST", "/stream", Content.of_json(task), silence, key)
        async with aclosing(chunks):
            async for chunk in chunks:
                for event in parser.feed(chunk):
                    yield event

    async def json(
        self, method: str, path: str, content: Content, silence: float | None, key: str = ""
    ) -> Json:
        data = b"".join([part async for part in self.exchange(method, path, content, silence, key)])
        try:
            return dict(json.loads(data or b"{}"))
        except (ValueError, TypeError):
            raise refusal(200, b"", self._link.endpoint.name) from None

    async def exchange(
        self, method: str, path: str, content: Content, silence: float | None, key: str = ""
    ) -> AsyncGenerator[bytes, None]:
        """The body of a good answer. Raises if the answer is not good, or is cut short."""
        link = self._link
        socket, http = self._idle.take() or (await link.open(), h11.Connection(h11.CLIENT))
        with closing_on_error(socket), link.translating_errors():
            await self._send(socket, http, self._head(method, path, content, key), content)
            while not isinstance(head := await _receive(socket, http, silence), h11.Response):
                pass
            refused = bytearray()
            while isinstance(piece := await _receive(socket, http, silence), h11.Data):
                if head.status_code < 300:
                    yield bytes(piece.data)
                else:
                    refused += piece.data
        if http.states == {h11.CLIENT: h11.DONE, h11.SERVER: h11.DONE}:
            http.start_next_cycle()
            self._idle.keep(socket, http)
        else:
            socket.close()
        if head.status_code >= 300:
            raise refusal(head.status_code, bytes(refused), link.endpoint.name)

    def _head(self, method: str, path: str, content: Content, key: str) -> h11.Request:
        endpoint, credentials = self._link.endpoint, self._link.credentials
        headers = {"Host": endpoint.host_header, "Content-Length": str(content.size)}
        headers |= {"Content-Type": content.media_type} | ({"Idempotency-Key": key} if key else {})
        covered: object = None
        if credentials.can_sign and path in signing.TASK_PATHS:
            covered = json.loads(b"".join(content.chunks) or b"{}")
        elif credentials.can_sign:
            covered = signing.describe_request(method, path, content.sha256)
            headers[signing.CONTENT_HEADER] = content.sha256
        headers |= credentials.headers(covered)
        return h11.Request(method=method, target=endpoint.prefix + path, headers=[*headers.items()])

    async def _send(
        self, socket: Socket, http: h11.Connection, head: h11.Request, content: Content
    ) -> None:
        unsent, timeout = http.send(head), self._link.idle_timeout
        with suppress(ConnectionError):  # the gateway may have said why before it closed
            for chunk in content.chunks:
                await socket.write(unsent + http.send(h11.Data(chunk)), timeout)
                unsent = b""
            if unsent := unsent + http.send(h11.EndOfMessage()):
                await socket.write(unsent, timeout)


async def _receive(socket: Socket, http: h11.Connection, silence: float | None) -> object:
    try:
        while (event := http.next_event()) is h11.NEED_DATA:
            http.receive_data(await socket.read(silence))
    except h11.RemoteProtocolError:
        event = h11.PAUSED
    if event is h11.PAUSED or isinstance(event, h11.ConnectionClosed):
        raise ConnectionLostError("connection", "the connection ended before the answer did")
    return event
