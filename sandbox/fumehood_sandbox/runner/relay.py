"""The proxy's door on the container's loopback. It is open during a call that has hosts."""

from __future__ import annotations

import os

from . import wire
from .link import Link
from .tunnels import MAX_OPEN, Tunnel


class Relay:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._listener: int | None = None
        self._tunnels: dict[bytes, Tunnel] = {}
        self._unconfirmed: set[bytes] = set()
        self._count = 0

    def open(self) -> None:
        import _socket

        self._socket = _socket.socket()
        self._socket.setsockopt(_socket.SOL_SOCKET, _socket.SO_REUSEADDR, 1)
        self._socket.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
        self._socket.bind(("127.0.0.1", wire.PROXY_PORT))
        self._socket.listen(1024)
        self._listener = self._socket.fileno()

    def close(self) -> None:
        if self._listener is not None:
            self._socket.close()
        for tunnel in self._tunnels.values():
            os.close(tunnel.descriptor)
        self._listener, self._tunnels, self._unconfirmed = None, {}, set()

    def interests(self) -> tuple[list[int], list[int]]:
        """A connection counts until the gateway has closed its end too. Further ones wait."""
        tunnels = self._tunnels.values()
        reading = [tunnel.descriptor for tunnel in tunnels if tunnel.wants_read]
        if self._listener is not None and len(self._unconfirmed) < MAX_OPEN:
            reading.append(self._listener)
        return reading, [tunnel.descriptor for tunnel in tunnels if tunnel.wants_write]

    def receive(self, kind: int, payload: bytearray) -> None:
        number = bytes(payload[:4])
        if kind == wire.TUNNEL_END:
            self._unconfirmed.discard(number)
        if number in self._tunnels:
            self._tunnels[number].receive(kind, payload[4:])

    def serve(self, readable: list[int], writable: list[int]) -> None:
        for number, tunnel in list(self._tunnels.items()):
            if tunnel.descriptor in writable and tunnel.wants_write:
                tunnel.write()
            if tunnel.descriptor in readable and tunnel.wants_read:
                tunnel.read()
            if tunnel.is_over:
                self._tunnels.pop(number).close()
        if self._listener in readable:
            self._accept()

    def _accept(self) -> None:
        descriptor = self._socket._accept()[0]  # type: ignore[attr-defined, unused-ignore]
        os.set_blocking(descriptor, False)
        self._count += 1
        number = self._count.to_bytes(4, "big")
        self._tunnels[number] = Tunnel(number, descriptor, self._send)
        self._unconfirmed.add(number)
        self._send(wire.TUNNEL_OPEN, number)

    def _send(self, kind: int, payload: bytes) -> None:
        self._link.send(kind, payload)
        self._link.flush()
