"""`/mcp`. The SDK behind it is slow to import and large, so it is loaded when first asked for."""

import asyncio
from importlib import import_module

from starlette.types import ASGIApp, Receive, Scope, Send


class LazyMcp:
    def __init__(self) -> None:
        self._endpoint: ASGIApp | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not self._endpoint:
            module = await asyncio.to_thread(import_module, "fumehood.mcp.http")
            self._endpoint = self._endpoint or module.Endpoint(scope["gateway"])
        await self._endpoint(scope, receive, send)
