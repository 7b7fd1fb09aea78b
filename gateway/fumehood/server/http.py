"""Serves the API on sockets that are already bound."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from typing import Any

import uvicorn

from ..api.app import create_app
from ..gateway import Gateway
from .protocol import BoundedProtocol

_DRAIN_SECONDS = 20
_PING_SECONDS = 10
_PONG_SECONDS = 120
_WEBSOCKET: Any = f"{__package__}.websocket:BoundedWebSocket"  # imported where there is a port


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # the process that runs this has its own handlers

    async def finish(self, serve: asyncio.Task[None]) -> None:
        """Its own way out takes two pauses, which a waiting command would feel."""
        if self.started and not (self.server_state.connections or self.server_state.tasks):
            for listener in self.servers:
                listener.close()
            serve.cancel()
        await asyncio.wait([serve])


@asynccontextmanager
async def serving(
    gateway: Gateway, listeners: Mapping[socket.socket, ssl.SSLContext | None]
) -> AsyncIterator[None]:
    """On leaving, takes no new request, and gives the tasks under way time to end."""
    settings = gateway.services.settings.current
    proxies = [str(net) for net in settings.server.trusted_proxies]
    app = create_app(gateway, serves_tls=any(listeners.values()))
    servers = {}
    for listener, tls in listeners.items():
        config = uvicorn.Config(
            app,
            http=BoundedProtocol,
            ws="none" if listener.family == socket.AF_UNIX else _WEBSOCKET,
            ws_max_size=2 * settings.limits.request_mb << 20,  # up to here, it gets an error
            ws_ping_interval=_PING_SECONDS,
            ws_ping_timeout=_PONG_SECONDS,
            ws_per_message_deflate=False,  # lengths would tell of what is in a message
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=bool(proxies),
            forwarded_allow_ips=proxies,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=_DRAIN_SECONDS + 5,
        )
        config.load()
        config.ssl = tls
        server = _Server(config)
        servers[server] = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        for server in servers:
            server.should_exit = True
        await gateway.tasks.close(_DRAIN_SECONDS)
        await asyncio.gather(*(server.finish(serve) for server, serve in servers.items()))
