"""What both kinds of gateway process have in common."""

import asyncio
import gc
import os
import resource
import signal
import sqlite3
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress

import uvloop

from fumehood_audit import AuditError
from fumehood_sandbox import SandboxError
from fumehood_secrets import SecretsError

from ..errors import GatewayError, StartError


def run_until_stopped(main: Callable[[asyncio.Event], Awaitable[None]]) -> None:
    """Runs `main`, which should return once its event is set. Any failure is a `StartError`."""

    async def run() -> None:
        stop = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        await main(stop)

    os.umask(0o077)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core would hold every secret
    with suppress(ValueError):
        most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    sys.setswitchinterval(0.001)  # the log's thread must not wait long behind a busy loop
    gc.freeze()
    try:
        uvloop.run(run())
    except (GatewayError, SecretsError, AuditError, SandboxError, OSError, sqlite3.Error) as error:
        raise StartError(str(error)) from error
