"""`/v1/console/links`."""

from fastapi import APIRouter, Request, Response

from ..api.replies import json_reply
from ..api.requests import caller_of, gateway_of
from ..errors import GatewayError
from .sign_ins import LINK_SECONDS, SignIns

PREFIX = "/console"
"""Below it the guard checks Host and Origin alone, and the console checks its own sign-in."""


def link_router(sign_ins: SignIns) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["console"])

    @router.post("/console/links", status_code=201)
    async def make_console_link(request: Request) -> Response:
        """A link that signs one browser in as this key, once."""
        if not (url := gateway_of(request).url):
            message = "a local command started this gateway, so it has no port; wait for it to end"
            raise GatewayError("conflict", message)
        # A browser sends no fragment, so no proxy logs the code and no link preview spends it.
        path = f"{PREFIX}/sign-in#{sign_ins.make_link(caller_of(request))}"
        link = {"url": url.rstrip("/") + path, "path": path, "expires_in_seconds": LINK_SECONDS}
        return json_reply(link, 201)

    return router
