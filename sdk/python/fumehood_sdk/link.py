"""Connections to the gateway. Each carries one request at a time, and is kept for the next."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

from .credentials import Credentials
from .endpoint import Endpoint
from .errors import ConnectionLostError, ConnectTimeoutError, FumehoodError, IdleTimeoutError
from .io import Io, Socket

P = TypeVar("P")

_TLS_REMEDIES = {
    "CERTIFICATE_VERIFY_FAILED": "name its authority in ca_file or SSL_CERT_FILE",
    "WRONG_VERSION_NUMBER": "that port does not speak TLS",
}
_KEPT = 32
_KEPT_SECONDS = 60  # the gateway closes an idle connection a little later


@dataclass(frozen=True)
class Link:
    io: Io
    endpoint: Endpoint
    credentials: Credentials
    connect_timeout: float
    idle_timeout: float

    async def open(self) -> Socket:
        endpoint, proxy, timeout = self.endpoint, self.endpoint.proxy, self.connect_timeout
        hop = (proxy.hostname or "", proxy.port or 80) if proxy else (endpoint.host, endpoint.port)
        with self.translating_errors(is_connecting=True):
            socket = await self.io.connect(endpoint.socket_path or hop, timeout)
            with closing_on_error(socket):
                if proxy:
                    await self._tunnel(socket, endpoint.tunnel_request(proxy))
                if endpoint.is_tls:
                    await socket.start_tls(endpoint.tls, endpoint.host, timeout)
        return socket

    @contextmanager
    def translating_errors(self, is_connecting: bool = False) -> Iterator[None]:
        gateway = f"the gateway at {self.endpoint.name}"
        try:
            yield
        except TimeoutError as error:
            if is_connecting:
                problem = f"{gateway} took no connection within {self.connect_timeout:g} s"
                raise ConnectTimeoutError("timeout", problem) from error
            problem = f"{gateway} was silent for {self.idle_timeout:g} s"
            raise IdleTimeoutError("timeout", problem) from error
        except OSError as error:
            problem = f"the connection to {gateway} failed: {error.strerror or error}"
            if remedy := _TLS_REMEDIES.get(getattr(error, "reason", "")):  # no retry would help
                raise FumehoodError("connection", f"{problem}; {remedy}") from error
            raise ConnectionLostError("connection", problem) from error

    async def _tunnel(self, socket: Socket, request: bytes) -> None:
        await socket.write(request, self.connect_timeout)
        answer = b""
        while b"\r\n\r\n" not in answer and (more := await socket.read(self.connect_timeout)):
            answer += more
        if answer.split(b" ", 2)[1:2] != [b"200"]:
            status = answer.partition(b"\r")[0][:100].decode("latin-1")
            raise FumehoodError("connection", f"HTTPS_PROXY gave no tunnel: {status!r}")


@contextmanager
def closing_on_error(socket: Socket) -> Iterator[None]:
    """Closing is also what cancels a task that its caller has stopped listening to."""
    try:
        yield
    except BaseException:
        socket.close()
        raise


class Idle(Generic[P]):
    """Connections between requests, each with the state of its protocol. Threads may share it."""

    def __init__(self) -> None:
        self._kept: list[tuple[Socket, P, float, int]] = []

    def take(self) -> tuple[Socket, P] | None:
        with suppress(IndexError):
            while True:
                socket, protocol, since, pid = self._kept.pop()
                is_recent = time.monotonic() - since < _KEPT_SECONDS
                if is_recent and pid == os.getpid() and not socket.is_stale():
                    return socket, protocol
                socket.close()
        return None

    def keep(self, socket: Socket, protocol: P) -> None:
        if len(self._kept) < _KEPT:
            self._kept.append((socket, protocol, time.monotonic(), os.getpid()))
        else:
            socket.close()

    def close(self) -> None:
        kept, self._kept = self._kept, []
        for socket, *_ in kept:
            socket.close()
