"""`/mcp`: streamable HTTP, and which session a request is in.

The guard has checked Host, Origin and key. The SDK runs stateless, since its own sessions would
each hold memory, and would end with the process.
"""

import asyncio
import re

from mcp import types
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..api.queries import refuse_repeats
from ..api.replies import json_reply
from ..api.requests import caller_of, gateway_of, parse_body, read_bytes, replaying
from ..clock import parse_timeout
from ..errors import GatewayError
from ..gateway import Gateway
from ..tasks.spec import SESSION_ID
from ..text import clip, nearest
from .backends import ByHandle, InSession, Submitter
from .server import Backend, make_server
from .sessions import MintedSessions, new_token, session_id_of
from .terms import Terms

_LISTS = ("tool", "allow_host", "secret")
_PARAMETERS = (*_LISTS, "session", "image", "timeout")
_SESSION_HEADER = "mcp-session-id"


class Endpoint:
    def __init__(self, gateway: Gateway) -> None:
        self._sessions = MintedSessions(gateway)
        self._manager = StreamableHTTPSessionManager(
            make_server(lambda context: context.request.scope["mcp"]),  # type: ignore[union-attr]
            stateless=True,
            max_request_body_size=1 << 40,  # `read_bytes` has applied ours
        )
        self._is_running = asyncio.Event()
        self._runner = asyncio.create_task(self._run())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        caller_of(request).require("submitter")
        body = await read_bytes(request)
        await self._is_running.wait()
        respond = await self._route(request, body)
        await respond(scope, replaying(body, receive), send)

    async def _route(self, request: Request, body: bytes) -> ASGIApp:
        message = parse_body(body)  # the SDK would let a repeated key through
        caller, headers = caller_of(request), request.headers
        submitter = Submitter(gateway_of(request), caller, _terms(request), len(body))
        if session_id := _named_session(request):
            return self._serving(InSession(submitter, session_id))
        if not _has_protocol_sessions(headers):
            return self._serving(ByHandle(submitter, self._sessions))
        if isinstance(message, dict) and message.get("method") == "initialize":
            token = new_token()
            session_id = session_id_of("header", token)
            await self._sessions.begin(caller, session_id)
            return _with_session_header(self._serving(InSession(submitter, session_id)), token)
        if _SESSION_HEADER not in headers:
            return self._serving(ByHandle(submitter, self._sessions))

        session_id = session_id_of("header", headers[_SESSION_HEADER])
        if not self._sessions.is_open(caller, session_id):
            return _no_such_session()
        if request.method == "DELETE":
            await self._sessions.end(caller, session_id)
            return Response(status_code=204)
        return self._serving(InSession(submitter, session_id))

    def _serving(self, backend: Backend) -> ASGIApp:
        async def serve(scope: Scope, receive: Receive, send: Send) -> None:
            scope["mcp"] = backend
            await self._manager.handle_request(scope, receive, send)

        return serve

    async def _run(self) -> None:
        async with self._manager.run():
            self._is_running.set()
            await asyncio.Future()


def _has_protocol_sessions(headers: Headers) -> bool:
    """They ended with the version 2026-07-28, whose every request names its version."""
    return headers.get("mcp-protocol-version") in (None, *HANDSHAKE_PROTOCOL_VERSIONS)


def _with_session_header(app: ASGIApp, token: str) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_header(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)[_SESSION_HEADER] = token
            await send(message)

        await app(scope, receive, send_with_header)

    return serve


def _no_such_session() -> Response:
    """In JSON-RPC's form, which clients show."""
    problem = "this session has ended or expired; connect again, for a new and empty workspace"
    error = {"code": types.INVALID_REQUEST, "message": problem}
    return json_reply({"jsonrpc": "2.0", "id": None, "error": error}, 404)


def _named_session(request: Request) -> str | None:
    named = request.query_params.get("session")
    if named is not None and not re.fullmatch(SESSION_ID, named):
        problem = "session: give up to 128 letters, digits and _.:@-, or leave it out"
        raise GatewayError("invalid_request", problem)
    return named


def _terms(request: Request) -> Terms:
    query, services = request.query_params, gateway_of(request).services
    for name in query.keys() - _PARAMETERS:
        problem = f"{clip(name, 64)} is no parameter of /mcp{nearest(name, _PARAMETERS)}"
        raise GatewayError("invalid_request", problem)
    refuse_repeats(query, _LISTS)
    try:
        timeout = parse_timeout(query["timeout"]) if "timeout" in query else None
    except ValueError as error:
        raise GatewayError("invalid_request", f"timeout: {error}") from None
    terms = Terms(
        tools=query.getlist("tool") or services.settings.current.tasks.default_tools,
        hosts=query.getlist("allow_host"),
        secrets=query.getlist("secret"),
        image=query.get("image", "default"),
        timeout_seconds=timeout,
    )
    if request.headers.get("mcp-method") != "tools/call":  # where the task's plan checks them
        snapshot = services.rules.current()
        known = terms.tools if snapshot.problems else list(snapshot.tools)
        terms.check(known, "/mcp?tool=python&tool=file_read")
    return terms
