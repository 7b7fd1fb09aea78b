"""Stands between a client and a gateway on loopback, and can lose what the gateway sends."""

import socket
import threading
from contextlib import suppress
from typing import Self


class Relay:
    def __init__(self, port: int, is_proxy: bool = False) -> None:
        """As a proxy it answers CONNECT, and still leads to that one port."""
        self.connections = self.cuts = 0
        self._target, self._is_proxy = ("127.0.0.1", port), is_proxy
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._cut_at: bytes | None = None
        self._stall_at: bytes | None = None
        self.port = self._listener.getsockname()[1]

    def __enter__(self) -> Self:
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def cut_at(self, marker: bytes) -> None:
        """Once."""
        self._cut_at = marker

    def stall_at(self, marker: bytes) -> None:
        self._stall_at = marker

    def _accept(self) -> None:
        with suppress(OSError):
            while client := self._listener.accept()[0]:
                self.connections += 1
                if self._is_proxy and client.recv(4096).startswith(b"CONNECT"):
                    client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                gateway = socket.create_connection(self._target)
                for way in ((client, gateway, False), (gateway, client, True)):
                    threading.Thread(target=self._pump, args=way, daemon=True).start()

    def _pump(self, source: socket.socket, sink: socket.socket, may_lose: bool) -> None:
        with suppress(OSError):
            while data := source.recv(1 << 20):
                if may_lose and self._stall_at and self._stall_at in data:
                    return
                if may_lose and self._cut_at and self._cut_at in data:
                    self._cut_at, self.cuts = None, self.cuts + 1
                    break
                sink.sendall(data)
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
