"""Every route, behind the guard."""

from functools import cache

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse
from starlette.routing import Route, WebSocketRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from .. import __version__
from ..console import PREFIX as CONSOLE
from ..console import add_console
from ..errors import GatewayError
from ..gateway import Gateway
from ..rpc import serve_connection
from . import admin, approvals, audit, openapi, status, tasks, workspaces
from .guard import DOCS_ASSETS, RPC, Guard
from .mcp import LazyMcp
from .queries import refuse_repeats
from .replies import error_reply

_TASK_ROUTES = {"/run": tasks.run, "/stream": tasks.stream}


def create_app(gateway: Gateway, serves_tls: bool) -> ASGIApp:
    """Tasks take no parameter from FastAPI, so they pass the guard and skip its other layers."""

    async def submit(scope: Scope, receive: Receive, send: Send) -> None:
        response = await _TASK_ROUTES[scope["path"]](Request(scope, receive))
        await response(scope, receive, send)

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        is_task = scope["path"] in _TASK_ROUTES and scope.get("method") == "POST"
        await (direct if is_task else api)(scope, receive, send)

    direct, api = Guard(submit, gateway, serves_tls), _api(gateway, serves_tls)
    return app


def _api(gateway: Gateway, serves_tls: bool) -> FastAPI:
    app = FastAPIOffline(
        title="fumehood",
        summary="Policy, a signed audit log and a throwaway container for every tool call",
        version=__version__,
        static_url=DOCS_ASSETS,
        swagger_ui_parameters={"validatorUrl": None},
        redirect_slashes=False,
        dependencies=[Depends(_check_query)],
        # Or the environment could have requests, and the secrets in them, sent to a collector.
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        exception_handlers={HTTPException: _no_route, RequestValidationError: _bad_parameter},
    )
    for module in (tasks, workspaces, approvals, audit, admin, status):
        app.include_router(module.router, responses=openapi.ERRORS)
    mcp = LazyMcp()
    app.router.routes[:0] = [
        Route("/mcp", mcp),
        Route("/mcp/", mcp),
        WebSocketRoute(RPC, serve_connection),
        Route(RPC, _not_upgraded),
        Route("/", RedirectResponse(CONSOLE)),
    ]
    add_console(app, gateway)
    app.add_middleware(Guard, gateway, serves_tls)
    app.openapi = cache(lambda: openapi.describe(app))  # type: ignore[method-assign]
    return app


async def _check_query(request: Request) -> None:
    refuse_repeats(request.query_params, lists=["label", "extends"])


async def _not_upgraded(_: Request) -> Response:
    message = "this is a WebSocket; a proxy in front must pass on Upgrade and Connection"
    return error_reply(GatewayError("invalid_request", message), 426)


async def _no_route(_: Request, error: HTTPException) -> Response:
    message = f"{error.detail.lower()}; /docs describes the API"
    response = error_reply(GatewayError("not_found", message), error.status_code)
    response.headers.update(error.headers or {})
    return response


async def _bad_parameter(_: Request, error: RequestValidationError) -> Response:
    problems = (f"{problem['loc'][1]}: {problem['msg']}" for problem in error.errors())
    message = "; ".join(problems).replace("Value error, ", "")
    return error_reply(GatewayError("invalid_request", message))
