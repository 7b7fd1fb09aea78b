"""Where the gateway is, and the way there."""

import re
from base64 import b64encode
from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import SplitResult, unquote, urlsplit

from .errors import FumehoodError

if TYPE_CHECKING:
    import ssl


class Endpoint:
    def __init__(self, url: str, socket_path: str | None, ca_file: str | None) -> None:
        try:
            parts = urlsplit(url.strip())
            self.is_tls = {"http": False, "ws": False, "https": True, "wss": True}[parts.scheme]
            self.host = (parts.hostname or "").encode("idna").decode()
            self.port = parts.port or (443 if self.is_tls else 80)
            if not self.host:
                raise ValueError
        except (KeyError, ValueError):
            problem = "the endpoint must begin with http:// or https://, or ws:// or wss://"
            raise FumehoodError("connection", f"{problem}, and name a host") from None
        self.is_websocket = parts.scheme.startswith("ws")
        name = f"[{self.host}]" if ":" in self.host else self.host
        self.host_header = f"{name}:{self.port}" if parts.port else name
        self.authority = f"{name}:{self.port}"
        self.prefix = parts.path.rstrip("/").removesuffix("/rpc")
        self.socket_path = socket_path
        self.name = socket_path or f"{parts.scheme}://{self.host_header}"
        self._ca_file = ca_file

    @property
    def is_private(self) -> bool:
        """Whether what is sent there is hidden from the network."""
        is_loopback = re.fullmatch(r"localhost|::1|127(\.\d+){3}", self.host)
        return bool(self.is_tls or self.socket_path or is_loopback)

    @cached_property
    def tls(self) -> "ssl.SSLContext":
        import ssl

        return ssl.create_default_context(cafile=self._ca_file)

    @cached_property
    def proxy(self) -> SplitResult | None:
        """The environment's, for TLS alone: a proxy must not see a token in the clear."""
        if not self.is_tls:
            return None
        from urllib.request import getproxies, proxy_bypass

        url = getproxies().get("https")
        if not url or proxy_bypass(self.host_header):
            return None
        proxy = urlsplit(url if "://" in url else f"http://{url}")
        if proxy.scheme != "http":
            raise FumehoodError("connection", "HTTPS_PROXY must begin with http://")
        return proxy

    def tunnel_request(self, proxy: SplitResult) -> bytes:
        lines = [f"CONNECT {self.authority} HTTP/1.1", f"Host: {self.authority}"]
        if proxy.username:
            secret = unquote(f"{proxy.username}:{proxy.password or ''}").encode()
            lines.append(f"Proxy-Authorization: Basic {b64encode(secret).decode()}")
        return "\r\n".join([*lines, "", ""]).encode()
