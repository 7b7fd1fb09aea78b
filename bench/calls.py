"""A small call, beside the peers: spaced, in a burst, and saturated."""

import itertools
import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

from tests.harness.gateway import Gateway, calls, python

from . import chart, timing
from .client import Client, new_gateway
from .peers import NEW_CONTAINER, REUSED_CONTAINER

_IMAGE = "fumehood/default"
_NUMBERS = itertools.count()
_CALLS_IN_SCOPE = 50


def beside_peers() -> Iterator[str]:
    with new_gateway() as gateway:
        rows = {"fumehood": timing.regimes(lambda: caller(gateway))}
    with new_gateway(FUMEHOOD_SANDBOX__POOL_MAX="0") as gateway:
        empty = timing.median(timing.spaced(caller(gateway), 25))
    for name in NEW_CONTAINER | REUSED_CONTAINER:
        command = [".venv-peers/bin/python", "-m", "bench.peers", name, _IMAGE]
        rows[name] = timing.Regimes(*json.loads(subprocess.check_output(command)))

    yield "| `print(1)` | container | median ms | p99 ms | times ours | burst of 32, ms | calls/s |"
    yield "|---|---|--:|--:|--:|--:|--:|"
    medians = {name: timing.median(row.spaced) for name, row in rows.items()}
    for name, (samples, burst, rate) in rows.items():
        yield (
            f"| {name} | {'reused' if name in REUSED_CONTAINER else 'new'} | {medians[name]:.1f} "
            f"| {timing.p99(samples):.1f} | {medians[name] / medians['fumehood']:.1f} "
            f"| {f'{burst:,.0f}' if burst else ''} | {rate:.1f} |"
        )
    yield f"| fumehood, empty pool | new | {empty:.1f} | | {empty / medians['fumehood']:.1f} | | |"
    yield from in_task_scope()
    del medians["the engine's bare cycle"]
    labels = {n: f"{n}{' (reused)' * (n in REUSED_CONTAINER)}" for n in medians}
    Path("docs/latency.svg").write_text(chart.bars({labels[n]: ms for n, ms in medians.items()}))


def in_task_scope() -> Iterator[str]:
    def make_call() -> timing.Call:
        def call() -> None:
            codes = (f"print({next(_NUMBERS)})" for _ in range(_CALLS_IN_SCOPE))
            listed = (("python", {"code": code}) for code in codes)
            client.run(calls(*listed, sandbox={"scope": "task"}))

        client = Client(gateway.url, gateway.token)
        return call

    with new_gateway() as gateway:
        gateway.allow("python", scope="task")
        rate = timing.saturated(make_call) * _CALLS_IN_SCOPE
    yield f"| fumehood, task scope | one for {_CALLS_IN_SCOPE} calls | | | | | {rate:.0f} |"


def caller(gateway: Gateway) -> timing.Call:
    """Each call prints another number, as an output that is stored already would save a write."""
    client = Client(gateway.url, gateway.token)

    def call() -> None:
        number = next(_NUMBERS)
        client.run(python(f"print({number})"), f"{number}\n")

    return call
