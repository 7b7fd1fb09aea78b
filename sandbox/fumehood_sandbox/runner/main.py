"""Answers the gateway's frames until the channel closes."""

from __future__ import annotations

import marshal
import os

from . import kernel, wire
from .link import Link
from .supervisor import Supervisor
from .tree import Tree
from .worker import RunScript, Worker

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn


def serve(compiled: Any, forget_runner: Callable[[], None]) -> tuple[str, ...]:
    """Returns only in a worker, with the script that it is to run."""
    if os.getpid() != 1:
        raise SystemExit("the runner must be PID 1, as it kills every other process")
    kernel.set_dumpable(False)
    os.umask(0o022)
    # Last, so that nothing that a call installs can stand in for a program of the image.
    os.environ["PATH"] = f"{os.environ.get('PATH', os.defpath)}:{wire.HOME}/.local/bin"
    kernel.widen_pipe(0)
    try:
        _answer(compiled, forget_runner)
    except RunScript as script:
        return script.args


def _answer(compiled: Any, forget_runner: Callable[[], None]) -> NoReturn:
    link = Link()
    counts_alone = kernel.IS_GVISOR or os.getuid() != wire.USER
    if counts_alone:
        kernel.limit_processes()
    gauges = kernel.Gauges(counts_alone)
    supervisor, tree = Supervisor(link, gauges), Tree(link)
    worker = Worker(forget_runner)
    link.send(wire.FACTS, wire.fields(*(part for fact in kernel.facts().items() for part in fact)))
    link.flush()
    while True:
        kind, payload = link.receive()
        if kind == wire.SEED:
            tree.seed(marshal.loads(payload))  # noqa: S302
            gauges.risen()
        elif kind == wire.SEEDED:
            tree.make_ready()
        elif kind == wire.CALL:
            tree.begin_call()
            if payload[-2]:
                supervisor.relay.open()
            worker.begin(payload)
            link.send(wire.EXIT, wire.fields(supervisor.watch(worker), *gauges.risen()))
            tree.report(wire.KEPT[: payload[-1]])
            link.send(wire.DONE)
        elif kind == wire.PREPARE:
            worker = Worker(forget_runner)
        elif kind == wire.WARM_UP:
            worker.warm_up()
            __import__("hashlib")  # the tree needs it as soon as a call has touched a file
            kernel.prefault()
        elif kind == wire.COMPILED:
            link.send(wire.BYTECODE, marshal.dumps(compiled))
        link.flush()
