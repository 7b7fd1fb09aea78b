"""`fumehood console`."""

import os
import socket
import threading
import time
from contextlib import suppress

from ..datadir import DataDir, try_lock
from . import show
from .connect import connect, remote
from .options import DataDirOption, data_directory

_USUAL_PORT = 8338


def console(data_dir: DataDirOption = None) -> None:
    """Print a one-time link that signs a browser in. With no gateway running, serve one."""
    datadir = data_directory(data_dir)
    if not remote():
        datadir.create()
        if not _is_held(datadir):
            _serve(datadir)
            return
    _print_link(datadir)


def _print_link(datadir: DataDir) -> None:
    with connect(datadir, "owner") as client:
        link = client.request("POST", "/v1/console/links")
    named = os.environ.get("FUMEHOOD_URL")  # by which this machine reaches it
    show.say(f"Open this link within {link['expires_in_seconds'] // 60} minutes. It works once.")
    print(named.rstrip("/") + link["path"] if named else link["url"], flush=True)


def _serve(datadir: DataDir) -> None:
    from ..server import listeners, serve

    def print_when_ready() -> None:
        while not datadir.address.exists():
            time.sleep(0.05)
        _print_link(datadir)

    show.say("No gateway is running, so this command serves one. Ctrl-C stops it.")
    threading.Thread(target=print_when_ready, daemon=True).start()
    serve.serve(datadir, listeners.Listen(f"127.0.0.1:{_free_port()}", None, None))


def _is_held(datadir: DataDir) -> bool:
    if held := try_lock(datadir.gateway_lock):
        datadir.address.unlink(missing_ok=True)  # a killed gateway leaves one behind
        held.close()
    return not held


def _free_port() -> int:
    with suppress(OSError), socket.create_server(("127.0.0.1", _USUAL_PORT)):
        return _USUAL_PORT
    return 0
