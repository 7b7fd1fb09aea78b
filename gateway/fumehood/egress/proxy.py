"""One call's proxy."""

import asyncio
import socket

import h11

from fumehood_sandbox import Door

from .exchange import Exchange
from .gate import Gate
from .hosts import HostPattern
from .peer import READ_BYTES, Peer

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_MAX_HANDLERS = 256


class Proxy:
    def __init__(self, gate: Gate) -> None:
        self.gate = gate
        self._handlers: set[asyncio.Task[None]] = set()

    def door(self) -> Door:
        grants, authority = self.gate.grants, self.gate.task.services.dialer.authority
        listed = {HostPattern.parse(entry).host for entry in grants.hosts}
        return Door(
            self._accept,
            authority.certificate,
            self.gate.placeholders.by_name,
            local_hosts=[name for name in _LOOPBACK if name not in listed],
            java_trust=authority.java_trust,
            allows_loopback=any(host in _LOOPBACK or host.startswith("127.") for host in listed),
        )

    async def close(self) -> None:
        """With this the call's connections close, and its placeholders stop working."""
        for handler in self._handlers:
            handler.cancel()
        if self._handlers:
            await asyncio.wait(self._handlers)

    def _accept(self, connection: socket.socket) -> None:
        if len(self._handlers) >= _MAX_HANDLERS:  # some wait for a server, with their client gone
            connection.close()
            return
        handler = asyncio.create_task(self._serve(connection))
        self._handlers.add(handler)
        handler.add_done_callback(self._handlers.discard)

    async def _serve(self, connection: socket.socket) -> None:
        loop, reader = asyncio.get_running_loop(), asyncio.StreamReader(READ_BYTES)
        writers: list[asyncio.StreamWriter] = []
        # A protocol with a callback is a server's, which is how `start_tls` knows its side.
        protocol = asyncio.StreamReaderProtocol(reader, lambda _, writer: writers.append(writer))
        await loop.connect_accepted_socket(lambda: protocol, connection)
        await Exchange(self.gate, Peer(reader, writers[0], h11.SERVER)).run()
