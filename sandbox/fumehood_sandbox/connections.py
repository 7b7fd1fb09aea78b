"""The gateway's end of a call's proxied connections. Each becomes a local socket."""

import asyncio
import socket
from collections.abc import Callable
from dataclasses import dataclass

from .channel import Channel
from .errors import ChannelError
from .runner import wire
from .runner.tunnels import MAX_OPEN, Tunnel

_PEM_FILE = "proxy.pem"
_JAVA_FILE = "proxy.p12"
_TRUST_VARIABLES = (
    "CARGO_HTTP_CAINFO",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_FILE",
)


@dataclass(frozen=True)
class Door:
    """A call's way out. The container itself still has loopback alone."""

    accept: Callable[[socket.socket], None]
    trust: bytes
    """The certificate that the container's programs are to trust, in PEM."""
    placeholders: dict[str, str]
    local_hosts: list[str]
    """Names that mean the container's own loopback."""
    java_trust: bytes = b""
    """The same certificate, in a PKCS #12 trust store."""
    allows_loopback: bool = False
    """An allowed host has a loopback name or address, which a JVM would not take to a proxy."""

    @property
    def files(self) -> dict[str, bytes]:
        """The runner saves these in `wire.SCRIPTS` before the call begins."""
        return {_PEM_FILE: self.trust, _JAVA_FILE: self.java_trust}

    @property
    def environment(self) -> dict[str, str]:
        proxy = f"http://127.0.0.1:{wire.PROXY_PORT}"
        names = {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": ",".join(self.local_hosts)}
        names |= {name.upper(): value for name, value in names.items()}
        names |= dict.fromkeys(_TRUST_VARIABLES, f"{wire.SCRIPTS}/{_PEM_FILE}")
        return self.placeholders | names | {"NODE_USE_ENV_PROXY": "1"}

    @property
    def additions(self) -> dict[str, str]:
        """Words for the end of variables that the task or the image may have set.

        A JVM reads none of the usual variables, and of two like options it takes the later.
        """
        properties = {
            **dict.fromkeys(("http.proxyHost", "https.proxyHost"), "127.0.0.1"),
            **dict.fromkeys(("http.proxyPort", "https.proxyPort"), wire.PROXY_PORT),
            # Unless this is empty, the JVM adds all of loopback to it.
            "http.nonProxyHosts": "" if self.allows_loopback else "localhost",
            "javax.net.ssl.trustStore": f"{wire.SCRIPTS}/{_JAVA_FILE}",
            "javax.net.ssl.trustStorePassword": "",
            # Maven 3.9 ignores the JVM's proxy without this.
            "aether.connector.http.useSystemProperties": "true",
        }
        ours = (f"-D{name}={value}" for name, value in properties.items())
        return {"JAVA_TOOL_OPTIONS": " ".join(ours)}


class Connections:
    def __init__(self, channel: Channel, door: Door | None) -> None:
        self._channel = channel
        self._door = door
        self._tunnels: dict[bytes, Tunnel] = {}

    def receive(self, kind: int, payload: bytes) -> None:
        number = payload[:4]
        if kind == wire.TUNNEL_OPEN:
            if not self._door or number in self._tunnels or len(self._tunnels) >= MAX_OPEN:
                raise ChannelError("the container opened a connection that it may not")
            ours, theirs = socket.socketpair()
            ours.setblocking(False)
            self._tunnels[number] = Tunnel(number, ours.detach(), self._channel.send)
            self._door.accept(theirs)
            self._step(number, lambda: None)
        elif tunnel := self._tunnels.get(number):
            try:
                self._step(number, lambda: tunnel.receive(kind, payload[4:]))
            except ValueError as error:
                raise ChannelError(f"the container sent {error}") from None

    def close(self) -> None:
        for number in list(self._tunnels):
            self._drop(number)

    def _step(self, number: bytes, action: Callable[[], None]) -> None:
        action()
        tunnel, loop = self._tunnels[number], asyncio.get_running_loop()
        if tunnel.is_over or self._channel.is_clogged:
            self._drop(number)
            return
        if tunnel.wants_read:
            loop.add_reader(tunnel.descriptor, self._step, number, tunnel.read)
        else:
            loop.remove_reader(tunnel.descriptor)
        if tunnel.wants_write:
            loop.add_writer(tunnel.descriptor, self._step, number, tunnel.write)
        else:
            loop.remove_writer(tunnel.descriptor)

    def _drop(self, number: bytes) -> None:
        tunnel, loop = self._tunnels.pop(number), asyncio.get_running_loop()
        loop.remove_reader(tunnel.descriptor)
        loop.remove_writer(tunnel.descriptor)
        tunnel.close()
