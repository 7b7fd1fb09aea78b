"""The same clocks for every contender. Standard library alone: the peers import it too."""

import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

Call = Callable[[], object]

PAUSE_SECONDS = 0.4
SPACED_CALLS = 60
CALLERS = 8
SATURATED_SECONDS = 10
BURST = 32


def once(call: Call) -> float:
    """In milliseconds."""
    began = time.perf_counter()
    call()
    return (time.perf_counter() - began) * 1000


def spaced(call: Call, count: int = SPACED_CALLS, pause: float = PAUSE_SECONDS) -> list[float]:
    """One call to warm up, then each after a pause."""
    call()
    samples = []
    for _ in range(count):
        time.sleep(pause)
        samples.append(once(call))
    return samples


def burst(make_call: Callable[[], Call]) -> float:
    """Milliseconds until the last of many calls at once has ended: the median of three bursts.

    One more goes before them. The pause after each lets a pool fill, and an engine clean up.
    """
    calls, samples = [make_call() for _ in range(BURST)], []
    with ThreadPoolExecutor(BURST) as callers:
        for _ in range(4):
            samples.append(once(lambda: list(callers.map(lambda call: call(), calls))))
            time.sleep(7)
    return median(samples[1:])


def saturated(make_call: Callable[[], Call], callers: int = CALLERS) -> float:
    """Calls a second. Counting begins after a while, when any pool's stock has been used up."""
    calls = [make_call() for _ in range(callers)]
    start = time.perf_counter() + SATURATED_SECONDS / 2
    end = start + SATURATED_SECONDS

    def caller(call: Call) -> int:
        count = 0
        while time.perf_counter() < end:
            call()
            count += start < time.perf_counter() <= end
        return count

    with ThreadPoolExecutor(callers) as threads:
        return sum(threads.map(caller, calls)) / SATURATED_SECONDS


class Regimes(NamedTuple):
    spaced: list[float]
    burst: float | None
    rate: float


def regimes(make_call: Callable[[], Call], with_burst: bool = True) -> Regimes:
    samples = spaced(make_call())
    return Regimes(samples, burst(make_call) if with_burst else None, saturated(make_call))


def median(samples: list[float]) -> float:
    return statistics.median(samples)


def p99(samples: list[float]) -> float:
    return statistics.quantiles(samples, n=100, method="inclusive")[-1]
