"""The process that runs one call. It is forked ahead of time, and waits."""

from __future__ import annotations

import gc
import marshal
import os

from . import actions, kernel

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from collections.abc import Callable
else:
    import _signal as signal

_WARM_UP, _BEGIN = b"w", b"b"


class RunScript(BaseException):
    """Unwinds the runner's frames in a worker, which goes on as the script's interpreter."""


class Worker:
    def __init__(self, forget_runner: Callable[[], None]) -> None:
        call, self._call = os.pipe()
        self.stdout, stdout = os.pipe()
        self.stderr, stderr = os.pipe()
        gc.freeze()  # so that the worker's collections do not copy every page it shares
        self.pid = os.fork()
        if not self.pid:
            _leave_runner(call, stdout, stderr)
            forget_runner()
            raise RunScript(*_work())
        for descriptor in (call, stdout, stderr):
            os.close(descriptor)

    def warm_up(self) -> None:
        os.write(self._call, _WARM_UP)

    def begin(self, call: bytearray) -> None:
        try:
            with open(self._call, "wb") as pipe:
                pipe.writelines((_BEGIN, call))
        except BrokenPipeError:
            pass  # the worker is dead, and its exit is reported like any other


def _leave_runner(*standard: int) -> None:
    """Give up the channel before becoming reachable by the tool's other processes."""
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number, descriptor in enumerate(standard):
        os.dup2(descriptor, number)
    os.closerange(3, 256)
    os.setsid()
    kernel.set_dumpable(True)
    with open("/proc/self/oom_score_adj", "wb", buffering=0) as score:
        score.write(b"1000")  # when memory runs out the runner should live to say so


def _work() -> tuple[str, str]:
    stdin = kernel.memory_file()  # a file, so no size of input can fill a pipe and block
    while os.read(0, 1) == _WARM_UP:
        compile("print(1)", "", "exec")  # the compiler sets itself up on first use
        kernel.prefault()
    with open(0, "rb", buffering=0, closefd=False) as pipe:
        action, arguments, data, environment, additions, files = marshal.loads(pipe.readall())  # noqa: S302
    os.pwrite(stdin, data, 0)
    os.dup2(stdin, 0)
    os.close(stdin)
    return actions.perform(action, arguments, environment, additions, files)
