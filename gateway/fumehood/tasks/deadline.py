import time
from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import GatewayError

_TIMER_SLACK = 0.005  # the loop's timers count in milliseconds, and may fire a little early


class Deadline:
    """A task's total time. Waiting for a turn or a container does not count."""

    def __init__(self, total_ms: int) -> None:
        self.message = f"the task ran past timeouts.total_ms (--timeout) of {total_ms / 1000:g} s"
        self._at = time.monotonic() + total_ms / 1000

    @property
    def remaining(self) -> float:
        return self._at - time.monotonic()

    @contextmanager
    def paused(self) -> Iterator[None]:
        remaining = self.remaining
        try:
            yield
        finally:
            self._at = time.monotonic() + remaining

    def check(self) -> None:
        if self.remaining <= _TIMER_SLACK:
            raise GatewayError("timeout", self.message, "total")
