"""Looks names up. A lookup cannot be cancelled, and a name's own server decides how long it takes.

So each key has threads of its own, and slow names hold up no other key and no other work.
"""

import asyncio
import socket
from collections import defaultdict
from ipaddress import ip_address

from ..outbound import in_daemon_thread
from .addresses import Address

_LOOKUPS_PER_KEY = 16


class Resolver:
    def __init__(self) -> None:
        self._turns: dict[str, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(_LOOKUPS_PER_KEY)
        )

    async def addresses_of(self, host: str, key: str) -> list[Address]:
        """Empty if the name does not resolve."""
        await self._turns[key].acquire()
        lookup = asyncio.create_task(in_daemon_thread(lambda: _look_up(host)))
        lookup.add_done_callback(lambda _: self._turns[key].release())
        return await asyncio.shield(lookup)


def _look_up(host: str) -> list[Address]:
    try:
        found = socket.getaddrinfo(host, None, 0, socket.SOCK_STREAM)
    except socket.gaierror:
        return []
    return [ip_address(info[4][0]) for info in found]
