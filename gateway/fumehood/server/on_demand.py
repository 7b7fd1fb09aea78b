"""The gateway that a local command starts when none is running: `python -m ... DATA_DIR`.

It has no TCP port, and lives while any command holds `commands.lock`. Commands that overlap share
it, and none has to wait for another or dies with it. The command that starts it holds the data
directory's lock for it, and reads its stderr, which closes once it is ready.
"""

import asyncio
import fcntl
import logging
import os
import sys
import threading
from pathlib import Path

from .. import logs
from ..datadir import DataDir, lock
from ..errors import StartError
from ..gateway import open_gateway
from .http import serving
from .listeners import local_socket
from .process import run_until_stopped


def serve(datadir: DataDir) -> None:
    async def main(stop: asyncio.Event) -> None:
        def wait_for_last_command() -> None:
            with lock(datadir.commands_lock, fcntl.LOCK_EX):
                datadir.address.unlink(missing_ok=True)
                loop.call_soon_threadsafe(stop.set)
                threading.Event().wait()  # a later command waits for this process to end

        loop = asyncio.get_running_loop()
        async with open_gateway(datadir, lambda line: print(line, file=sys.stderr)) as gateway:
            with local_socket(datadir, gateway.authenticator.socket_tokens, True) as local:
                os.dup2(log_file, sys.stderr.fileno())
                threading.Thread(target=wait_for_last_command, daemon=True).start()
                async with serving(gateway, {local: None}):
                    await stop.wait()

    log_file = os.open(datadir.on_demand_log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    logs.configure(log_file, logging.WARNING)
    run_until_stopped(main)


if __name__ == "__main__":
    try:
        serve(DataDir(Path(sys.argv[1])))
    except StartError as error:
        sys.exit(f"fumehood: {error}")
    logging.shutdown()
    os._exit(0)  # all is closed, and the last command is waiting
