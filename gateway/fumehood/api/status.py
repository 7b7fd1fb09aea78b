"""Health checks, and what the gateway offers."""

from typing import Any

from fastapi import APIRouter, Request, Response

from .. import __version__
from ..gateway import ServerInfo
from ..tools import listing
from . import openapi
from .replies import json_reply
from .requests import caller_of, gateway_of

router = APIRouter(tags=["status"])

_NEEDS_NO_KEY: dict[str, Any] = {"security": []}


@router.get("/healthz", openapi_extra=_NEEDS_NO_KEY)
async def is_alive() -> Response:
    return json_reply({"status": "ok"})


@router.get("/readyz", openapi_extra=_NEEDS_NO_KEY)
async def is_ready(request: Request) -> Response:
    """503, with the reasons, while the policy, the log or the engine would stop a call."""
    problems = await gateway_of(request).problems()
    body = {"status": "not ready" if problems else "ready", "problems": problems}
    return json_reply(body, 503 if problems else 200)


@router.get(
    "/v1/info",
    responses=openapi.gives("Versions", "application/json", openapi.schema_of(ServerInfo)),
)
async def get_info(request: Request) -> Response:
    """What a client checks before its first task."""
    return json_reply(gateway_of(request).info())


@router.get("/v1/status")
async def get_status(request: Request) -> Response:
    gateway, caller = gateway_of(request), caller_of(request)
    services, snapshot = gateway.services, gateway.services.rules.current()
    return json_reply(
        {
            "version": __version__,
            "key": caller.key,
            "roles": sorted(caller.roles),
            "problems": await gateway.problems(),
            "policy": {
                "digest": snapshot.digest,
                "rules": len(snapshot.policy.rules) if snapshot.policy else 0,
                "problems": snapshot.problems,
            },
            "log": {
                "verifier_key": str(services.log.verifier),
                "records": services.log.checkpoint.size,
                "checkpoint": services.log.checkpoint.note,
            },
            "forwarding": gateway.forwarding(caller),
            "tasks": gateway.tasks.under_way,
            "calls": {"running": services.queue.running, "waiting": services.queue.waiting},
            "pool": {"waiting": services.pool.waiting},
        }
    )


@router.get("/v1/tools")
async def list_tools(request: Request, format: listing.Format = "fumehood") -> Response:
    """The tools that a task can name. A call of one still has to pass the policy."""
    tools = gateway_of(request).services.rules.current().tools.values()
    return json_reply({"tools": listing.list_tools(tools, format)})


@router.get(
    "/metrics",
    responses=openapi.gives("Metrics", "text/plain", {"type": "string"}),
    response_class=Response,
)
async def get_metrics(request: Request) -> Response:
    """Latencies, decisions, the pool and the queue, for Prometheus."""
    caller_of(request).require("auditor", "admin")
    metrics = gateway_of(request).metrics
    return Response(metrics.render(), media_type=metrics.media_type)
