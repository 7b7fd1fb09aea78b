"""Every request passes here. A route needs a key unless it is listed as public."""

import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..console import PREFIX as CONSOLE
from ..errors import GatewayError
from ..faults import translate
from ..gateway import Gateway
from ..identity import LOCAL_SOCKET
from .credentials import Credentials
from .replies import error_reply

DOCS_ASSETS = "/docs/assets"
RPC = "/rpc"

_PUBLIC = {"/", "/healthz", "/readyz", "/openapi.json", "/docs", "/redoc"}


class Guard:
    def __init__(self, app: ASGIApp, gateway: Gateway, serves_tls: bool) -> None:
        self._app = app
        self._gateway = gateway
        self._credentials = Credentials(gateway)
        self._serves_tls = serves_tls
        self._public_url = urlsplit(gateway.services.settings.current.server.public_url or "")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_begun = False

        async def watched_send(message: Message) -> None:
            nonlocal has_begun
            has_begun = True
            await send(message)

        try:
            await self._app(scope, await self._admit(scope, receive), watched_send)
        except ClientDisconnect:
            pass
        except Exception as error:
            if has_begun:
                raise  # the connection is cut, so that half a reply cannot pass for a whole one
            await error_reply(translate(error))(scope, receive, send)

    async def _admit(self, scope: Scope, receive: Receive) -> Receive:
        headers, path, scheme = Headers(scope=scope), scope["path"], scope["scheme"]
        scheme = scheme.replace("ws", "http")  # as a page's origin has it
        origin = headers.get("origin")
        if origin == "null" and path.startswith(f"{CONSOLE}/panel-files/"):
            origin = None  # a plugin's panel, whose sandboxed frame has none, loads its own files
        self._check_site(headers.get("host", "").lower(), origin, scheme)
        scope["gateway"], scope["address"] = self._gateway, _address(scope)
        if scope["type"] == "websocket" and path != RPC:
            raise GatewayError("not_found", f"the gateway's WebSocket is at {RPC}")
        if path in _PUBLIC or f"{path}/".startswith((f"{DOCS_ASSETS}/", f"{CONSOLE}/")):
            return receive
        return await self._credentials.check(scope, receive, headers)

    def _check_site(self, host: str, origin: str | None, scheme: str) -> None:
        """Keeps other sites' pages out, be it by a cross-origin request or by DNS rebinding."""
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        is_ours = name in ("127.0.0.1", "localhost", self._public_url.hostname) or _is_address(name)
        if not is_ours and not self._serves_tls:  # where the certificate vouches for the name
            message = "that Host is not this gateway's; an admin can set it in server.public_url"
            raise GatewayError("forbidden", message)
        public_origin = f"{self._public_url.scheme}://{self._public_url.netloc.lower()}"
        if origin is not None and origin.lower() not in (f"{scheme}://{host}", public_origin):
            raise GatewayError("forbidden", "requests from another Origin are not accepted")


def _address(scope: Scope) -> str:
    is_unix_socket = scope["server"] is not None and scope["server"][1] is None
    if is_unix_socket:
        return LOCAL_SOCKET
    address = scope["client"][0] if scope["client"] else ""
    return address if _is_address(address) else "unknown"


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return len(name) < 64
