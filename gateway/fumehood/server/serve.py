"""`fumehood serve`."""

import asyncio
import logging
import sys
import time
from contextlib import suppress
from typing import BinaryIO

import structlog

from .. import logs
from ..datadir import DataDir, try_lock
from ..errors import GatewayError, StartError
from ..gateway import open_gateway
from .http import serving
from .listeners import Listen, local_socket
from .process import run_until_stopped

_LOCK_SECONDS = 3

_log = structlog.get_logger()


def serve(datadir: DataDir, listen: Listen) -> None:
    async def main(stop: asyncio.Event) -> None:
        async with open_gateway(datadir, _log.info) as gateway:
            with listen.bind(gateway.services.settings.current) as listener:
                gateway.services.dialer.own_ports.add(listener.getsockname()[1])
                await gateway.warm_up(_log.info)
                with suppress(GatewayError):  # so that no task waits for the provider's imports
                    await gateway.services.models.current()
                host, port = listen.address.rpartition(":")[0], listener.getsockname()[1]
                url = f"{'https' if tls else 'http'}://{host}:{port}"
                gateway.url = gateway.services.settings.current.server.public_url or url
                _ = gateway.metrics
                with local_socket(datadir, gateway.authenticator.socket_tokens, False) as local:
                    async with serving(gateway, {local: None, listener: tls}):
                        _log.info("listening", url=url)
                        await stop.wait()
                        _log.info("stopping")

    tls = listen.tls()
    datadir.create()
    with _lock(datadir):
        logs.configure(sys.stderr.fileno(), logging.INFO)
        try:
            run_until_stopped(main)
        finally:
            logging.shutdown()


def _lock(datadir: DataDir) -> BinaryIO:
    deadline = time.monotonic() + _LOCK_SECONDS  # one started on demand may be about to end
    while not (held := try_lock(datadir.gateway_lock)):
        if time.monotonic() > deadline:
            raise StartError(
                f"another gateway, or a command that is still running, has {datadir.root}; "
                "stop it, or give another --data-dir"
            )
        time.sleep(0.05)
    return held
