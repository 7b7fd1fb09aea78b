"""`/mcp`: streamable HTTP with no state of its own. The guard has checked Host, Origin and key."""

import asyncio

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from ..api.requests import caller_of, gateway_of, parse_body, read_bytes, replaying
from ..clock import span_seconds
from ..errors import GatewayError
from ..faults import translate
from ..parsing import validate
from ..tasks.events import fault
from ..tasks.fold import fold
from ..tasks.spec import TaskSpec
from ..text import clip, nearest
from ..tools.listing import list_tools
from .server import make_server
from .terms import Json, Terms

_PARAMETERS = ("tool", "allow_host", "secret", "session", "image", "timeout")


class Endpoint:
    def __init__(self) -> None:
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
        parse_body(body)  # the SDK would let a repeated key through
        scope["mcp"] = _Backend(request, len(body))
        await self._is_running.wait()
        await self._manager.handle_request(scope, replaying(body, receive), send)

    async def _run(self) -> None:
        async with self._manager.run():
            self._is_running.set()
            await asyncio.Future()


class _Backend:
    def __init__(self, request: Request, body_bytes: int) -> None:
        self._gateway = gateway_of(request)
        self._caller = caller_of(request)
        self._body_bytes = body_bytes
        self.terms = _terms(request)

    async def list_tools(self) -> list[Json]:
        return list_tools(self._gateway.services.rules.current().tools.values())

    async def run(self, task: Json) -> Json:
        try:
            spec = validate(TaskSpec, task)
            submission = await self._gateway.tasks.submit(self._caller, spec, self._body_bytes)
        except Exception as error:  # noqa: BLE001 - the model is told
            return {"error": fault(translate(error))}
        try:
            await submission.feed.ended.wait()
        finally:
            submission.abandon()
        return fold(submission.feed.history)


def _terms(request: Request) -> Terms:
    query, services = request.query_params, gateway_of(request).services
    for name in query.keys() - _PARAMETERS:
        problem = f"{clip(name, 64)} is no parameter of /mcp{nearest(name, _PARAMETERS)}"
        raise GatewayError("invalid_request", problem)
    timeout = span_seconds(query.get("timeout", ""))
    if "timeout" in query and not timeout:
        raise GatewayError("invalid_request", "timeout: give a span of time such as 30s or 10m")
    terms = Terms(
        tools=query.getlist("tool") or services.settings.current.tasks.default_tools,
        session_id=query.get("session", "mcp"),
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
