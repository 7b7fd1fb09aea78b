"""A few callers who go through every way in turn, at a few calls a second in all."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from .callers import WAYS, Caller

_CALLERS = 3
_MEAN_PAUSE_SECONDS = 0.6


@contextmanager
def load(rig, acknowledged, seeds):
    """On leaving, every caller has had its answer."""
    is_over = threading.Event()

    def work(caller):
        with caller.http:
            while True:
                for way in caller.random.sample(WAYS, len(WAYS)):
                    if is_over.wait(caller.random.uniform(0, 2 * _MEAN_PAUSE_SECONDS)):
                        return
                    caller.use(way)

    with ThreadPoolExecutor(_CALLERS) as threads:
        callers = [Caller(rig, acknowledged, seeds.random()) for _ in range(_CALLERS)]
        working = [threads.submit(work, caller) for caller in callers]
        try:
            yield
        finally:
            is_over.set()
    for future in working:
        future.result()
