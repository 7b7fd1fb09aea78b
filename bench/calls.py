"""A small call in a new container, beside the peers."""

import itertools
import json
import subprocess
from collections.abc import Iterator

from tests.harness.gateway import Gateway, calls, python, shell

from . import timing
from .client import Client, new_gateway
from .peers import PEERS

_IMAGE = "fumehood/default"
_TASK = python("print(1)")
_NUMBERS = itertools.count()


def beside_peers() -> Iterator[str]:
    with new_gateway() as gateway:
        ours = timing.spaced(_caller(gateway))
        rows = {"fumehood": (ours, f"{timing.saturated(lambda: _caller(gateway)):.1f}")}
    with new_gateway(FUMEHOOD_SANDBOX__POOL_MAX="0") as gateway:
        rows["fumehood, empty pool"] = timing.spaced(_caller(gateway)), ""
    for name in PEERS:
        command = [".venv-peers/bin/python", "-m", "bench.peers", name, _IMAGE]
        samples, rate = json.loads(subprocess.check_output(command))
        rows[name] = samples, f"{rate:.1f}"
    yield "| `print(1)` | median ms | p99 ms | times fumehood's | calls/s, 8 callers |"
    yield "|---|--:|--:|--:|--:|"
    for name, (samples, rate) in rows.items():
        median = timing.median(samples)
        ratio = median / timing.median(ours)
        yield f"| {name} | {median:.1f} | {timing.p99(samples):.1f} | {ratio:.1f} | {rate} |"


def by_interface() -> Iterator[str]:
    script = "import json, re\nprint(json.dumps(re.findall(r'\\d+', 'a1 b22')))"
    with new_gateway() as gateway:
        client = Client(gateway.url, gateway.token)
        write = calls(("file_write", {"path": "a.txt", "content": "a" * 10_000}))
        cases: dict[str, timing.Call] = {
            "`python`, `/run`": lambda: client.run(_TASK),
            "`python`, `/stream`": lambda: client.post("/stream", _TASK).read(),
            "`python`, SDK": lambda: gateway.sdk.submit_task(**_TASK),
            "`python`, in a session": lambda: client.run(_TASK | {"session_id": "s"}),
            "`python` that imports json and re": lambda: client.run(python(script)),
            "`shell_command`, `echo 1`": lambda: client.run(shell("echo 1")),
            "`shell_command` that prints 1 MB": lambda: client.run(shell("seq 160000")),
            "`file_write`, 10 kB": lambda: client.run(write),
            "`fumehood run -- true`": lambda: gateway.cli("run", "true").check_returncode(),
        }
        rows = {name: timing.spaced(call, 25) for name, call in cases.items()}
        gateway.stop()
        rows["the same, with no gateway running"] = timing.spaced(
            cases["`fumehood run -- true`"], 8
        )
    yield "| call | median ms |\n|---|--:|"
    yield from (f"| {name} | {timing.median(samples):.1f} |" for name, samples in rows.items())


def memory() -> Iterator[str]:
    flood = shell("yes | head -c 1000000000", timeouts={"tool_ms": 170_000})
    with new_gateway() as gateway:
        client = Client(gateway.url, gateway.token)
        client.run(_TASK)
        idle = gateway.memory_mb()
        yield f"| gateway | MB | seconds |\n|---|--:|--:|\n| idle | {idle:.0f} | |"

        def stream() -> None:
            response = client.post("/stream", flood)
            while response.read(1 << 20):
                pass

        for path, call in {"/run": lambda: client.run(flood), "/stream": stream}.items():
            seconds, added = timing.once(call) / 1000, gateway.peak_memory_mb() - idle
            yield f"| added at peak by printing 1 GB, `{path}` | {added:.0f} | {seconds:.1f} |"


def _caller(gateway: Gateway) -> timing.Call:
    """Each call prints another number, as an output that is stored already would save a write."""
    client = Client(gateway.url, gateway.token)
    return lambda: client.run(python(f"print({(n := next(_NUMBERS))})"), f"{n}\n")
