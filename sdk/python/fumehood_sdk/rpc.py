"""Tasks over JSON-RPC on a WebSocket."""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing

from websockets.client import ClientProtocol
from websockets.frames import Frame, Opcode
from websockets.http11 import Response
from websockets.protocol import State
from websockets.uri import parse_uri

from .errors import ConnectionLostError, FumehoodError, Json, refusal, reported
from .events import Event
from .io import Socket
from .link import Idle, Link, closing_on_error

_REQUEST_ID = 1  # a connection carries one request at a time
_TOO_BIG = 1009


class Rpc:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._idle = Idle[ClientProtocol]()

    def close(self) -> None:
        self._idle.close()

    async def info(self) -> Json:
        return await self._result("server.info", {})

    async def run(self, task: bytes, key: str) -> Json:
        return await self._result("task.submit", json.loads(task) | {"idempotency_key": key})

    async def stream(self, task: bytes, key: str) -> AsyncGenerator[Event, None]:
        params = json.loads(task) | {"idempotency_key": key, "stream": True}
        async with aclosing(self._call("task.submit", params)) as messages:
            async for message in messages:
                if event := message.get("params"):
                    yield Event(event["id"], event["type"], event["data"])
                elif "error" in message and "task_id" not in message["error"]["data"]:
                    raise reported(message["error"]["data"])  # no task began, so no event told

    async def _result(self, method: str, params: Json) -> Json:
        (response,) = [message async for message in self._call(method, params)]
        if "error" in response:
            raise reported(response["error"]["data"])
        return dict(response["result"])

    async def _call(self, method: str, params: Json) -> AsyncGenerator[Json, None]:
        """The request's notifications, and then its response."""
        link, message = self._link, {"jsonrpc": "2.0", "id": _REQUEST_ID, "method": method}
        socket, protocol = self._idle.take() or await self._open()
        with closing_on_error(socket), link.translating_errors():
            message["params"] = params
            if link.credentials.can_sign:
                message["auth"] = link.credentials.sign(message)
            protocol.send_text(json.dumps(message, ensure_ascii=False).encode())
            response, pieces = None, []
            while response is None:
                for frame in await self._frames(socket, protocol):
                    pieces.append(frame.data)
                    if frame.fin:
                        received, pieces = json.loads(b"".join(pieces)), []
                        if "method" in received:
                            yield received
                        else:
                            response = received
        if protocol.state is State.OPEN:
            self._idle.keep(socket, protocol)
        else:
            socket.close()
        yield response

    async def _open(self) -> tuple[Socket, ClientProtocol]:
        link, endpoint = self._link, self._link.endpoint
        scheme = "wss" if endpoint.is_tls else "ws"
        uri = parse_uri(f"{scheme}://{endpoint.host_header}{endpoint.prefix}/rpc")
        protocol = ClientProtocol(uri, max_size=None)  # the gateway bounds a task's result
        request, socket = protocol.connect(), await link.open()
        request.headers.update(link.credentials.headers({}))
        protocol.send_request(request)
        with closing_on_error(socket), link.translating_errors(is_connecting=True):
            while not (events := protocol.events_received()) and not protocol.handshake_exc:
                await self._exchange(socket, protocol, link.connect_timeout)
            if not events or not isinstance(answer := events[0], Response):
                raise ConnectionResetError("the handshake had no answer")
            if protocol.state is not State.OPEN:
                raise refusal(answer.status_code, bytes(answer.body), endpoint.name)
        return socket, protocol

    async def _frames(self, socket: Socket, protocol: ClientProtocol) -> list[Frame]:
        """The gateway's pings keep this from timing out while a task is quiet."""
        if protocol.state is not State.OPEN:
            close = protocol.close_rcvd
            why = f": {close.reason}" if close and close.reason else ""
            kind = FumehoodError if close and close.code == _TOO_BIG else ConnectionLostError
            raise kind("connection", f"the connection ended before the answer did{why}")
        await self._exchange(socket, protocol, self._link.idle_timeout)
        frames = [each for each in protocol.events_received() if isinstance(each, Frame)]
        return [frame for frame in frames if frame.opcode in (Opcode.TEXT, Opcode.CONT)]

    async def _exchange(self, socket: Socket, protocol: ClientProtocol, timeout: float) -> None:
        if unsent := b"".join(protocol.data_to_send()):
            await socket.write(unsent, max(timeout, len(unsent) / 100_000))
        if data := await socket.read(timeout):
            protocol.receive_data(data)
        else:
            protocol.receive_eof()
