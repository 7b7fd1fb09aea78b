"""Finds a gateway: the one that the environment names, the one that is running, or a new one."""

import fcntl
import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO, Literal

from fumehood_sdk import AgentClient

from ..datadir import DataDir, lock, try_lock
from ..errors import StartError
from .exits import GATEWAY_FAULT

_START_SECONDS = 600  # a gateway that is starting may be building its image
_NOTICE_SECONDS = 0.15

Address = dict[str, Any]


def remote() -> tuple[str, str] | None:
    url, token = os.environ.get("FUMEHOOD_URL"), os.environ.get("FUMEHOOD_TOKEN")
    if bool(url) != bool(token):
        raise StartError("set both FUMEHOOD_URL and FUMEHOOD_TOKEN, or neither")
    return (url, token) if url and token else None


@contextmanager
def connect(datadir: DataDir, key: Literal["owner", "local"]) -> Iterator[AgentClient]:
    with locate(datadir, key) as found, AgentClient(**found) as client:
        yield client


@contextmanager
def locate(datadir: DataDir, key: Literal["owner", "local"]) -> Iterator[dict[str, Any]]:
    """Gives a client's arguments, and keeps a gateway that it had to start running meanwhile."""
    if named := remote():
        is_plaintext_allowed = os.environ.get("FUMEHOOD_ALLOW_PLAINTEXT") == "1"
        yield {"endpoint": named[0], "token": named[1], "allow_plaintext": is_plaintext_allowed}
        return
    datadir.create()
    lease, address = lock(datadir.commands_lock, fcntl.LOCK_SH), {}
    try:
        address = _find_or_start(datadir)
        token, path = address["tokens"][key], address["socket"]
        yield {"endpoint": "http://localhost", "token": token, "socket_path": path, "retries": 0}
    finally:
        lease.close()
        if address.get("on_demand"):
            _see_off(datadir)


def _find_or_start(datadir: DataDir) -> Address:
    deadline = time.monotonic() + _START_SECONDS
    while not (address := _answering(datadir)):
        if held := try_lock(datadir.gateway_lock):
            _start(datadir, held)
        elif time.monotonic() > deadline:
            raise StartError(f"a gateway has {datadir.root} but does not answer; stop it")
        else:
            time.sleep(0.02)
    return address


def _answering(datadir: DataDir) -> Address | None:
    with suppress(OSError), socket.socket(socket.AF_UNIX) as probe:
        address: Address = json.loads(datadir.address.read_bytes())
        probe.connect(address["socket"])
        # A copy of a data directory names the original's socket, but no one holds its lock.
        if not (held := try_lock(datadir.gateway_lock, fcntl.LOCK_SH)):
            return address
        held.close()
    return None


def _start(datadir: DataDir, held: BinaryIO) -> None:
    datadir.address.unlink(missing_ok=True)
    # -P keeps the working directory, which may be an untrusted repository, off the module path.
    gateway = subprocess.Popen(
        [sys.executable, "-P", "-m", "fumehood.server.on_demand", datadir.root],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        pass_fds=[held.fileno()],
        start_new_session=True,
    )
    held.close()
    sys.stderr.writelines(gateway.stderr or ())
    if not datadir.address.exists():
        gateway.wait()
        raise SystemExit(GATEWAY_FAULT)


def _see_off(datadir: DataDir) -> None:
    """If this was the last command, wait until the gateway has closed everything."""
    deadline = time.monotonic() + _NOTICE_SECONDS
    while datadir.address.exists():
        if time.monotonic() > deadline:
            return
        time.sleep(0.002)
    lock(datadir.commands_lock, fcntl.LOCK_SH).close()
