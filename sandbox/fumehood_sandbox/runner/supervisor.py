"""Watches one call, from its first byte of output until none of its processes is left."""

from __future__ import annotations

import os
import select
import time

from . import wire
from .kernel import Gauges
from .link import Link
from .relay import Relay
from .worker import Worker

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    import _signal as signal

_LINGER_SECONDS = 0.005  # a short call's output then leaves in one write with its exit


class Supervisor:
    def __init__(self, link: Link, gauges: Gauges) -> None:
        self._link = link
        self._gauges = gauges
        self.relay = Relay(link)
        self._children, wakeup = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        # From inside its container, PID 1 gets just the signals that it has a handler for.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    def watch(self, worker: Worker) -> int:
        """Returns the worker's exit code, or 128 plus the signal that ended it."""
        outputs = {worker.stdout: wire.STDOUT, worker.stderr: wire.STDERR}
        status: int | None = None
        flush_at: float | None = None
        while status is None:
            wait = None if flush_at is None else max(0, flush_at - time.monotonic())
            reading, writing = self.relay.interests()
            readable, writable, _ = select.select(
                [0, self._children, *outputs, *reading], writing, [], wait
            )
            for pipe in outputs.keys() & readable:
                self._pass_on(outputs, pipe)
            if self._children in readable:
                os.read(self._children, 4096)
                status = _reap(worker.pid)
            if 0 in readable:
                self._obey(*self._link.receive())
            self.relay.serve(readable, writable)
            if not self._link.has_unsent:
                flush_at = None
            elif flush_at is None:
                flush_at = time.monotonic() + _LINGER_SECONDS
            elif time.monotonic() >= flush_at:
                self._link.flush()
                flush_at = None
        self._gauges.count_processes()
        _end_all()
        self.relay.close()
        while outputs:
            self._pass_on(outputs, next(iter(outputs)))
        code = os.waitstatus_to_exitcode(status)
        return code if code >= 0 else 128 - code

    def _obey(self, kind: int, payload: bytearray) -> None:
        if kind == wire.STOP:
            _kill_all()
        else:
            self.relay.receive(kind, payload)

    def _pass_on(self, outputs: dict[int, int], pipe: int) -> None:
        if data := os.read(pipe, wire.CHUNK_SIZE):
            self._link.send(outputs[pipe], data)
        else:
            os.close(pipe)
            del outputs[pipe]


def _reap(worker: int) -> int | None:
    """Collect every process that has ended, orphans too. Returns the worker's status if it has."""
    while (ended := os.waitpid(-1, os.WNOHANG))[0]:
        if ended[0] == worker:
            return ended[1]
    return None


def _kill_all() -> bool:
    try:
        os.kill(-1, signal.SIGKILL)
    except ProcessLookupError:
        return False
    return True


def _end_all() -> None:
    try:
        while _kill_all():
            os.wait()
    except ChildProcessError:
        pass
