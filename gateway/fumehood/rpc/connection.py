"""One WebSocket, and the requests that are under way on it."""

import asyncio
from contextlib import suppress

from pydantic_core import to_json
from starlette.websockets import WebSocket, WebSocketDisconnect

from ..errors import GatewayError
from ..faults import translate
from ..gateway import Gateway
from ..identity import Caller
from . import messages
from .messages import Json, Request, RpcError
from .methods import Methods

_MAX_UNDER_WAY = 2048
_MAX_BATCH_MB = 64
_ENDED_SECONDS = 1  # to hand over the errors of its cancelled tasks
_POLICY_VIOLATION, _SERVICE_RESTART = 1008, 1012


async def serve_connection(socket: WebSocket) -> None:
    await socket.accept()
    await _Connection(socket).serve()


class _Connection:
    def __init__(self, socket: WebSocket) -> None:
        self._socket = socket
        self._gateway: Gateway = socket.scope["gateway"]
        self._caller: Caller = socket.scope["caller"]
        self._endings = self._gateway.services.endings
        self._methods = Methods(self._gateway, self._caller, self._send)
        self._sending = asyncio.Lock()
        self._answers: dict[asyncio.Task[None], int] = {}
        """Each with the number of requests in its message."""

    async def serve(self) -> None:
        """Cancelling an answer abandons its task, so no task but a detached one outlives this."""
        ended, closing = self._endings.event(self._caller), self._gateway.tasks.closing
        endings = (
            self._read(),
            self._close_on(ended, _ENDED_SECONDS, _POLICY_VIOLATION),
            self._close_on(closing, None, _SERVICE_RESTART),
        )
        watchers = [asyncio.create_task(ending) for ending in endings]
        try:
            await asyncio.wait(watchers, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for each in (*watchers, *self._answers):
                each.cancel()

    async def _close_on(self, event: asyncio.Event, patience: float | None, code: int) -> None:
        await event.wait()
        if self._answers:
            await asyncio.wait(self._answers, timeout=patience)
        reason = self._endings.reason(self._caller) or "the gateway is stopping"
        with suppress(WebSocketDisconnect, RuntimeError, TimeoutError):
            await asyncio.wait_for(self._socket.close(code, reason), _ENDED_SECONDS)

    async def _read(self) -> None:
        while (message := await self._socket.receive())["type"] == "websocket.receive":
            data = message.get("bytes") or message.get("text", "").encode()
            try:
                value = messages.read(
                    data, self._gateway.services.settings.current.limits.request_mb
                )
                self._begin(value, len(data))
            except RpcError as error:
                await self._send(error.response(None))
            except GatewayError as error:
                await self._send(RpcError.of(error).response(messages.id_of(value)))
            await asyncio.sleep(0)
            async with self._sending:  # whoever does not read can ask for no more
                pass

    def _begin(self, value: object, size: int) -> None:
        count = len(value) if isinstance(value, list) else 1
        if sum(self._answers.values()) + count > _MAX_UNDER_WAY:
            problem = f"a connection has at most {_MAX_UNDER_WAY} requests under way"
            raise GatewayError("busy", problem)
        answer = asyncio.create_task(self._answer(value, size // count))
        self._answers[answer] = count
        answer.add_done_callback(self._answers.pop)

    async def _answer(self, value: object, size: int) -> None:
        if isinstance(value, list):
            await self._answer_batch(value, size)
        elif response := await self._respond(value, size):
            await self._send(response)

    async def _answer_batch(self, requests: list[object], size: int) -> None:
        """Its responses are held until the last is ready, so their size is bounded."""
        responses: list[bytes] = []

        async def respond(value: object) -> None:
            if response := await self._respond(value, size):
                encoded = to_json(response)
                if sum(map(len, responses)) + len(encoded) > _MAX_BATCH_MB << 20:
                    problem = (
                        f"a batch's answers have {_MAX_BATCH_MB} MB; use task.get for this one"
                    )
                    encoded = to_json(messages.left_out(response, problem))
                responses.append(encoded)

        await asyncio.gather(*map(respond, requests))
        if responses:
            await self._send_encoded(b"[%b]" % b",".join(responses))

    async def _respond(self, value: object, size: int) -> Json | None:
        try:
            request = messages.to_request(value, size)
        except RpcError as error:
            return error.response(messages.id_of(value))
        try:
            self._authenticate(request)
            response = messages.result(request.id, await self._methods.call(request))
        except RpcError as error:
            response = error.response(request.id)
        except Exception as error:  # noqa: BLE001 - the caller is told
            response = RpcError.of(translate(error)).response(request.id)
        return response if request.wants_response else None

    def _authenticate(self, request: Request) -> None:
        authenticator, caller = self._gateway.authenticator, self._caller
        if self._socket.scope["is_signed"]:
            if request.signed.access_key != caller.credential:
                problem = "on a signed connection each message needs `auth`, by the same access key"
                raise GatewayError("unauthenticated", problem)
            authenticator.verify(request.signed, request.covered, caller.address)
        else:
            self._endings.check(caller)

    async def _send(self, message: object) -> None:
        await self._send_encoded(to_json(message))

    async def _send_encoded(self, data: bytes) -> None:
        """Waits for room, which in turn makes a streaming task's tool wait."""
        async with self._sending:
            with suppress(WebSocketDisconnect, RuntimeError):  # `_read` learns of it too
                await self._socket.send_text(data.decode())
