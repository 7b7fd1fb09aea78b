"""`fumehood`, with containers that cost nothing: `python -m bench.no_engine serve`.

Each is a socket pair whose other end answers a call at once, so the gateway's own share is left:
HTTP, policy, the log, the store, the queue, the pool and the channel.
"""

import asyncio
import itertools
import os
import socket
from typing import cast
from unittest.mock import patch

from fumehood.cli.main import main
from fumehood_sandbox import Container, Engine, Launcher, Profile, Progress
from fumehood_sandbox.channel import Channel
from fumehood_sandbox.engine import Started
from fumehood_sandbox.runner import wire

_NUMBERS = itertools.count()


class _Runner(asyncio.Protocol):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if data.removeprefix(wire.frame(wire.WARM_UP)):
            printed = wire.frame(wire.STDOUT, b"%d\n" % next(_NUMBERS))
            self._transport.write(printed + wire.frame(wire.EXIT, b"0") + wire.frame(wire.DONE))


class _Nothing:
    async def remove(self, container_id: str) -> None:
        pass


async def _launch(_: Launcher, profile: Profile, progress: Progress) -> Container:
    ours, theirs = socket.socketpair()
    await asyncio.get_running_loop().create_unix_connection(_Runner, sock=theirs)
    started = Started(os.urandom(32).hex(), *await asyncio.open_unix_connection(sock=ours), str)
    return Container(cast(Engine, _Nothing()), started.id, "none", profile, Channel(started))


if __name__ == "__main__":
    with patch.object(Launcher, "launch", _launch):
        main()
