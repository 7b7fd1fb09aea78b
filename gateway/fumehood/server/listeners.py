"""The sockets that the gateway listens on."""

import ipaddress
import json
import os
import socket
import ssl
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from fumehood_secrets import replace_file

from ..datadir import DataDir
from ..errors import StartError
from ..settings import Settings

_MAX_SOCKET_PATH = 100
_BACKLOG = 2048


@dataclass(frozen=True)
class Listen:
    address: str
    tls_cert: Path | None = None
    tls_key: Path | None = None

    def tls(self) -> ssl.SSLContext | None:
        if not self.tls_cert and not self.tls_key:
            return None
        if not self.tls_cert or not self.tls_key:
            raise StartError("give both --tls-cert and --tls-key")
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        context.minimum_version = ssl.TLSVersion.TLSv1_2
        try:
            context.load_cert_chain(self.tls_cert, self.tls_key, password="")
        except OSError as error:
            raise StartError(
                f"cannot use {self.tls_cert} with {self.tls_key}: {error.strerror}. Give a PEM "
                "certificate chain, and its key without a passphrase"
            ) from None
        return context

    def bind(self, settings: Settings) -> socket.socket:
        host, _, port = self.address.rpartition(":")
        if not host or not port.isdecimal() or int(port) > 65535:
            raise StartError("--listen takes HOST:PORT, such as 127.0.0.1:8338 or [::1]:8338")
        try:
            family, *_, address = socket.getaddrinfo(
                host.strip("[]"), port, type=socket.SOCK_STREAM
            )[0]
            has_proxy = settings.server.public_url and settings.server.trusted_proxies
            if not (ipaddress.ip_address(address[0]).is_loopback or self.tls_cert or has_proxy):
                raise StartError(
                    f"on {host}, tokens would cross the network in the clear. Give --tls-cert and "
                    "--tls-key, or name the proxy that ends TLS in server.public_url and "
                    "server.trusted_proxies"
                )
            listener = socket.create_server(address, family=family, backlog=_BACKLOG)
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise StartError(f"cannot listen on {self.address}: {cause}; try --listen") from None
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener


@contextmanager
def local_socket(
    datadir: DataDir, tokens: Mapping[str, str], is_on_demand: bool
) -> Iterator[socket.socket]:
    """The socket for local commands, and the file in the data directory that leads them to it."""
    with ExitStack() as stack:
        path = datadir.socket
        if len(bytes(path)) > _MAX_SOCKET_PATH:
            path = Path(stack.enter_context(tempfile.TemporaryDirectory()), path.name)
        path.unlink(missing_ok=True)
        listener = stack.enter_context(socket.socket(socket.AF_UNIX))
        listener.bind(str(path))
        stack.callback(path.unlink, missing_ok=True)
        listener.listen(_BACKLOG)
        address = {
            "socket": str(path),
            "tokens": tokens,
            "pid": os.getpid(),
            "on_demand": is_on_demand,
        }
        replace_file(datadir.address, json.dumps(address).encode())
        stack.callback(datadir.address.unlink, missing_ok=True)
        yield listener
