"""Each engine's latency and refill rate."""

import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext

from tests.cluster.cluster import running_cluster
from tests.e2e.private_engine import running_engine
from tests.harness.engines import GVISOR, build_default_image
from tests.harness.gateway import eventually, python

from . import timing
from .client import Client, new_gateway
from .peers import bare_cycle

_POOL = 2
_CALLS = 25
_TASK = python("print(1)")


def by_engine() -> Iterator[str]:
    build_default_image()
    yield "| `print(1)` | waiting: median ms | none waiting: median ms | containers/s, saturated |"
    yield "|---|--:|--:|--:|"
    engines: dict[str, tuple[str, AbstractContextManager[Mapping[str, str]]]] = {
        "Docker": ("sh", nullcontext({})),
        "Docker with gVisor": ("runsc", _gvisor()),
        "Kubernetes, 2 nodes on this machine": ("kubelet", _cluster()),
    }
    for name, (program, engine) in engines.items():
        if not shutil.which(program):
            yield f"| {name} | not measured: there is no {program} | | |"
            continue
        with engine as env:
            yield f"| {name} | {_waiting(env):.1f} | {_cold(env):,.0f} | {_rate(env):.1f} |"
    yield f"| Docker's bare cycle: create, start, wait, remove `true` | | | {_bare_rate():.1f} |"


def _waiting(env: Mapping[str, str]) -> float:
    """Of calls that follow a pause, with the pool full, so that no refill competes for the CPU."""
    size = {f"FUMEHOOD_SANDBOX__POOL_{bound}": str(_POOL) for bound in ("MIN", "MAX")}
    samples = []
    with new_gateway(**env, **size) as gateway:
        client = Client(gateway.url, gateway.token)
        for _ in range(_CALLS):
            eventually(lambda: gateway.status()["pool"]["waiting"] == _POOL)
            time.sleep(timing.PAUSE_SECONDS)
            samples.append(timing.once(lambda: client.run(_TASK)))
    return timing.median(samples)


def _cold(env: Mapping[str, str]) -> float:
    with new_gateway(**env, FUMEHOOD_SANDBOX__POOL_MAX="0") as gateway:
        client = Client(gateway.url, gateway.token)
        return timing.median(timing.spaced(lambda: client.run(_TASK), 10))


def _rate(env: Mapping[str, str]) -> float:
    def make_call() -> timing.Call:
        client = Client(gateway.url, gateway.token)
        return lambda: client.run(_TASK)

    with new_gateway(**env) as gateway:
        return timing.saturated(make_call)


def _bare_rate() -> float:
    with ExitStack() as stack:
        return timing.saturated(lambda: stack.enter_context(bare_cycle("fumehood/default")))


@contextmanager
def _gvisor() -> Iterator[Mapping[str, str]]:
    with running_engine(over_tls=False) as engine:
        yield engine.env | GVISOR


@contextmanager
def _cluster() -> Iterator[Mapping[str, str]]:
    with running_cluster() as cluster:
        yield cluster.env
