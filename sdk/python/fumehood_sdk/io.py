"""All that differs between the blocking client and the asynchronous one.

Everything above this is written once, as coroutines. On `BlockingIo` they never suspend, so they
need no event loop.
"""

import selectors
import socket
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol, TypeVar

if TYPE_CHECKING:
    import ssl

T = TypeVar("T")
Address = str | tuple[str, int]

READ_SIZE = 1 << 18


class Socket(Protocol):
    """Raises `OSError`, of which `TimeoutError` is one."""

    async def read(self, timeout: float | None) -> bytes: ...

    async def write(self, data: bytes, timeout: float) -> None: ...

    async def start_tls(self, context: "ssl.SSLContext", host: str, timeout: float) -> None: ...

    def is_stale(self) -> bool:
        """Whether the other end has closed, or may have, while this lay idle."""

    def close(self) -> None: ...


class Io(Protocol):
    async def connect(self, address: Address, timeout: float) -> Socket: ...

    async def sleep(self, seconds: float) -> None: ...

    async def work(self, function: Callable[[], T]) -> T:
        """For what waits on a disk."""


def keep_alive(connection: socket.socket) -> None:
    """`/run` is silent until its task ends, so the kernel has to notice a gateway that is gone."""
    if connection.family in (socket.AF_INET, socket.AF_INET6):
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in (("TCP_NODELAY", 1), ("TCP_KEEPIDLE", 30), ("TCP_KEEPINTVL", 10)):
            if hasattr(socket, name):
                connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)


class _BlockingSocket:
    def __init__(self, connection: socket.socket) -> None:
        self._socket = connection

    async def read(self, timeout: float | None) -> bytes:
        self._socket.settimeout(timeout)
        return self._socket.recv(READ_SIZE)

    async def write(self, data: bytes, timeout: float) -> None:
        self._socket.settimeout(timeout)
        self._socket.sendall(data)

    async def start_tls(self, context: "ssl.SSLContext", host: str, timeout: float) -> None:
        self._socket.settimeout(timeout)
        self._socket = context.wrap_socket(self._socket, server_hostname=host)

    def is_stale(self) -> bool:
        with selectors.DefaultSelector() as selector:
            selector.register(self._socket, selectors.EVENT_READ)
            return bool(selector.select(0))

    def close(self) -> None:
        self._socket.close()


class BlockingIo:
    async def connect(self, address: Address, timeout: float) -> Socket:
        if isinstance(address, tuple):
            connection = socket.create_connection(address, timeout)
            keep_alive(connection)
            return _BlockingSocket(connection)
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(address)
            return _BlockingSocket(connection.dup())

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251

    async def work(self, function: Callable[[], T]) -> T:
        return function()
