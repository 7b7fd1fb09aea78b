"""The same clocks for every contender. Standard library alone: the peers import it too."""

import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

Call = Callable[[], object]

PAUSE_SECONDS = 0.4
SPACED_CALLS = 100
CALLERS = 8
SATURATED_SECONDS = 10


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


def saturated(make_call: Callable[[], Call]) -> float:
    """Calls a second. Counting begins after a while, when any pool's stock has been used up."""
    start = time.perf_counter() + SATURATED_SECONDS / 2
    end = start + SATURATED_SECONDS

    def caller(_: int) -> int:
        call, count = make_call(), 0
        while time.perf_counter() < end:
            call()
            count += start < time.perf_counter() <= end
        return count

    with ThreadPoolExecutor(CALLERS) as callers:
        return sum(callers.map(caller, range(CALLERS))) / SATURATED_SECONDS


def median(samples: list[float]) -> float:
    return statistics.median(samples)


def p99(samples: list[float]) -> float:
    return statistics.quantiles(samples, n=100, method="inclusive")[-1]
