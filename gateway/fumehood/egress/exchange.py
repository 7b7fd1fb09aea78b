"""One connection from a container: its requests, each admitted by the gate and then relayed."""

import asyncio
import json
import ssl
import zlib
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

import h11

from fumehood_secrets import Mask

from ..faults import translate
from . import response
from .gate import Gate
from .hosts import Origin, is_listed, origin_of
from .peer import MAX_HEAD_BYTES, Peer
from .request import RefusalError, Request

_MAX_APPROVED_BODY = 1 << 20
_KEEP_ALIVE_SECONDS = 10  # or idle connections could keep further ones waiting for good
_NOT_HTTP = (
    "that is not HTTP/1.1, or its URL has a space or a letter outside ASCII that is not "
    f"percent-encoded, or its headers are over {MAX_HEAD_BYTES >> 10} kB"
)
_NOT_TLS = (
    "the program does not speak https, or does not trust the proxy's certificate, "
    "which is in the file that $SSL_CERT_FILE names"
)
_BROKEN = (OSError, h11.ProtocolError, zlib.error)


class Exchange:
    def __init__(self, gate: Gate, client: Peer) -> None:
        self._gate = gate
        self._services = gate.task.services
        self._client = client
        self._tunnel: Origin | None = None
        self._is_tunnel_unused = False
        self._server: tuple[Origin, Peer] | None = None
        self._read_ahead: bytes | None = None

    async def run(self) -> None:
        try:
            with suppress(*_BROKEN):
                while await self._serve_one():
                    pass
        finally:
            if self._is_tunnel_unused:
                self._gate.turn_away(self._tunnel, None)
            self._hang_up()
            self._client.writer.close()

    async def _serve_one(self) -> bool:
        head = self._read_ahead = None
        try:
            if not (head := await self._next_head()):
                return False
            if head.method == b"CONNECT" and not self._tunnel and await self._open_tunnel(head):
                return True
            self._is_tunnel_unused = False
            request, name = await self._gate.admit(head, self._tunnel, self._read_whole_body)
            await self._relay_on_record(request, name)
        except RefusalError as refusal:
            await self._refuse(refusal, head)
            return False
        except _BROKEN:
            raise
        except Exception as error:  # noqa: BLE001 - such as a log that cannot be written
            await self._refuse(RefusalError(str(translate(error)), 503), head)
            return False
        return self._client.go_on()

    async def _next_head(self) -> h11.Request | None:
        try:
            async with asyncio.timeout(_KEEP_ALIVE_SECONDS):
                head = await self._client.next_event()
        except h11.RemoteProtocolError:
            raise self._turn_away(RefusalError(_NOT_HTTP, 400)) from None
        return head if isinstance(head, h11.Request) else None

    def _turn_away(self, refusal: RefusalError) -> RefusalError:
        self._is_tunnel_unused = False
        self._gate.turn_away(self._tunnel, refusal)
        return refusal

    async def _open_tunnel(self, head: h11.Request) -> bool:
        """It ends here and reaches nothing. So a refusal comes inside it, where clients show it."""
        try:
            scheme = "http" if head.target.endswith(b":80") else "https"
            self._tunnel = origin_of(scheme, head.target.decode("ascii"))
        except ValueError:
            return False
        try:
            await self._gate.admit_tunnel(self._tunnel)
        except RefusalError as refusal:
            raise self._turn_away(refusal) from None
        self._is_tunnel_unused = True
        opened = h11.Response(status_code=200, headers=[])
        plain = self._tunnel._replace(scheme="http")
        if scheme == "https" and self._gate.grants.lists(plain):
            # Node's fetch tunnels plain http too, and such a port does not tell which will come.
            async with asyncio.timeout(_KEEP_ALIVE_SECONDS):
                if (await self._client.send_and_peek(opened)).isalpha():
                    self._tunnel = plain
        else:
            await self._client.send(opened)
        if self._tunnel.scheme == "https":
            context = self._services.dialer.authority.context_for(self._tunnel.host)
            try:
                await self._client.writer.start_tls(
                    context, ssl_handshake_timeout=_KEEP_ALIVE_SECONDS
                )
            except ssl.SSLError:
                raise self._turn_away(RefusalError(_NOT_TLS)) from None
        self._client.restart()
        return True

    async def _relay_on_record(self, request: Request, name: dict[str, Any]) -> None:
        outcome: dict[str, Any] = {"status": "error", "reason": "the connection or the call ended"}
        try:
            await self._relay(request, outcome)
            outcome |= {"status": "ok", "reason": None}
        except (RefusalError, *_BROKEN) as error:
            refusal = error if isinstance(error, RefusalError) else _failure(request, error)
            outcome["reason"] = str(refusal)
            if refusal.status == 403:
                self._gate.note(request.origin.host, refusal)
            raise refusal from None
        finally:
            self._gate.task.record("request.finished", **name, **outcome)

    async def _relay(self, request: Request, outcome: dict[str, Any]) -> None:
        server = await self._connect(request.origin)
        outcome |= {
            "address": server.writer.get_extra_info("peername")[0],
            "sent": 0,
            "received": 0,
        }
        head, mask = self._prepare(request)
        await server.send(head)
        async for chunk in self._request_body():
            self._gate.spend(len(chunk))
            outcome["sent"] += len(chunk)
            await server.send(h11.Data(chunk))
        await server.send(h11.EndOfMessage())

        while isinstance(answer := await server.next_event(), h11.InformationalResponse):
            pass
        if not isinstance(answer, h11.Response):
            raise ConnectionResetError
        outcome["http_status"] = answer.status_code
        answer, body = response.pass_on(answer, server.body(), mask)
        await self._client.send(answer)
        async for chunk in body:
            self._gate.spend(len(chunk))
            outcome["received"] += len(chunk)
            if chunk:
                await self._client.send(h11.Data(chunk))
        await self._client.send(h11.EndOfMessage())
        if not server.go_on():
            self._hang_up()

    def _prepare(self, request: Request) -> tuple[h11.Request, Mask]:
        """Values enter here. The secrets are checked again, as they may have changed."""
        task, dialer, origin = self._gate.task, self._services.dialer, request.origin
        stored, egress = self._services.vault.secrets, self._services.settings.current.egress
        self._gate.placeholders.check(request, stored)
        headers = self._gate.placeholders.swapped(request.headers, lambda name: stored[name].value)
        # Whether or not this call was granted them: the host may hold on to what it was once sent.
        values = [secret.value for secret in stored.values() if is_listed(origin, secret.hosts)]
        ids = {"key": task.caller.key, "task_id": task.id, "session_id": task.spec.session_id or ""}
        added = {
            n.lower(): text.format(**ids, **self._gate.names) for n, text in egress.headers.items()
        }
        headers = [*(header for header in headers if header[0] not in added), *added.items()]
        target = request.target.text
        if egress.upstream_proxy and origin.scheme == "http":
            target, headers = (
                f"http://{origin.host_header}{target}",
                headers + dialer.proxy_headers(),
            )
            values += filter(None, [dialer.proxy_password])
        headers = [
            ("host", origin.host_header),
            *(response.keep_readable(headers) if values else headers),
        ]
        raw = [(request.spellings.get(n, n.encode()), v.encode("latin-1")) for n, v in headers]
        return h11.Request(method=request.method, target=target, headers=raw), Mask(values)

    async def _connect(self, origin: Origin) -> Peer:
        if self._server and (self._server[0] != origin or self._server[1].reader.at_eof()):
            self._hang_up()
        if not self._server:
            task = self._gate.task
            peer = await self._services.dialer.dial(origin, task.plan.timeouts, task.caller.key)
            self._server = origin, peer
        return self._server[1]

    def _hang_up(self) -> None:
        if self._server:
            self._server[1].writer.transport.abort()
        self._server = None

    async def _request_body(self) -> AsyncIterator[bytes]:
        if self._read_ahead is not None:
            yield self._read_ahead
            return
        if self._client.http.they_are_waiting_for_100_continue:
            await self._client.send(h11.InformationalResponse(status_code=100, headers=[]))
        async for chunk in self._client.body():
            yield chunk

    async def _read_whole_body(self) -> bytes:
        body = bytearray()
        async for chunk in self._request_body():
            body += chunk
            if len(body) > _MAX_APPROVED_BODY:
                raise RefusalError("a request that needs approval has a body of at most 1 MB")
        self._read_ahead = bytes(body)
        return self._read_ahead

    async def _refuse(self, refusal: RefusalError, head: h11.Request | None) -> None:
        """As text, which git shows. Once a response has begun, the connection is just cut."""
        if self._client.http.our_state not in (h11.IDLE, h11.SEND_RESPONSE):
            self._client.writer.transport.abort()
            return
        fields = {"error": f"fumehood: {refusal}", "approval_id": refusal.approval_id}
        body = json.dumps({name: value for name, value in fields.items() if value}).encode() + b"\n"
        headers = [
            ("content-type", "text/plain"),
            ("content-length", str(len(body))),
            ("connection", "close"),
        ]
        answer = h11.Response(status_code=refusal.status, headers=headers)
        data = [h11.Data(body)] * (not head or head.method != b"HEAD")
        await self._client.send(answer, *data, h11.EndOfMessage())
        if self._client.http.their_state is h11.SEND_BODY:  # or the client could miss the answer
            async with asyncio.timeout(2):
                async for _ in self._client.body():
                    pass


def _failure(request: Request, error: BaseException) -> RefusalError:
    """An error's own text may quote the wire, and with it a secret, so little of it is used."""
    cause = type(error).__name__
    if isinstance(error, ssl.SSLCertVerificationError):
        cause = f"its certificate is not trusted: {error.verify_message}; see egress.ca_file"
    status = 504 if isinstance(error, TimeoutError) else 502
    return RefusalError(f"the request to {request.origin.host_header} failed: {cause}", status)
