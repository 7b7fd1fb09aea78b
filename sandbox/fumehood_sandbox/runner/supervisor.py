"""Watches one call, from its first byte of output until none of its processes is left."""

from __future__ import annotations

import os
import select
import time

from . import wire
from .link import Link
from .worker import Worker

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    import _signal as signal

_LINGER_SECONDS = 0.005  # a short call's output then leaves in one write with its exit


class Supervisor:
    def __init__(self, link: Link) -> None:
        self._link = link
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
            for ready in select.select([0, self._children, *outputs], [], [], wait)[0]:
                if ready in outputs:
                    self._relay(outputs, ready)
                elif ready == self._children:
                    os.read(ready, 4096)
                    status = _reap(worker.pid)
                elif self._link.receive()[0] == wire.STOP:
                    _kill_all()
            if not self._link.has_unsent:
                flush_at = None
            elif flush_at is None:
                flush_at = time.monotonic() + _LINGER_SECONDS
            elif time.monotonic() >= flush_at:
                self._link.flush()
                flush_at = None
        _end_all()
        while outputs:
            self._relay(outputs, next(iter(outputs)))
        code = os.waitstatus_to_exitcode(status)
        return code if code >= 0 else 128 - code

    def _relay(self, outputs: dict[int, int], pipe: int) -> None:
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
