"""The console: pages that are rendered on the server, over the same services as the API."""

import asyncio
from importlib import import_module

from fastapi import FastAPI
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from ..gateway import Gateway
from .links import PREFIX, link_router
from .sign_ins import SignIns

__all__ = ["PREFIX", "add_console"]


def add_console(app: FastAPI, gateway: Gateway) -> None:
    sign_ins = SignIns(gateway)
    app.include_router(link_router(sign_ins))
    site = _SiteOnDemand(gateway, sign_ins)
    app.router.routes += [Route(PREFIX, site), Route(f"{PREFIX}/{{page:path}}", site)]


class _SiteOnDemand:
    """Most gateways never show a page, so none pays for the templates until it does."""

    def __init__(self, gateway: Gateway, sign_ins: SignIns) -> None:
        self._parts = gateway, sign_ins
        self._site: ASGIApp | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not self._site:
            module = await asyncio.to_thread(import_module, ".site", __package__)
            self._site = self._site or module.Site(*self._parts)
        await self._site(scope, receive, send)
