"""What one gateway process can hold and pass."""

import json
import sys
from collections.abc import Iterator
from contextlib import ExitStack

import psutil
from websockets.sync.client import connect

from tests.harness.gateway import Gateway, eventually, python, shell

from . import timing
from .client import Client, new_gateway

_STREAMS = 1000
_CALLERS = 32


class _WithoutEngine(Gateway):
    program = (sys.executable, "-m", "bench.no_engine")


def without_engine() -> Iterator[str]:
    with new_gateway(_WithoutEngine, PYTHONPATH=sys.path[0]) as gateway:
        process = psutil.Process(gateway.process.pid)
        before = sum(process.cpu_times()[:2])
        rate = timing.saturated(lambda: _bare_caller(gateway), _CALLERS)
        each = (sum(process.cpu_times()[:2]) - before) / len(gateway.records("call.finished"))
    yield f"{rate:.0f} calls a second from {_CALLERS} callers, at {each * 1000:.2f} ms of CPU each."


def _bare_caller(gateway: Gateway) -> timing.Call:
    """No HTTP library, so that the callers leave the machine to the gateway."""
    task = python("print(1)")
    connection, request = gateway.post_raw("/run", task), gateway.raw_request("/run", task)

    def call() -> None:
        answer = b""
        while not answer.endswith(b"}}"):
            answer += connection.recv(1 << 16)
        if b'"status":"completed"' not in answer:
            raise RuntimeError(f"the task went wrong: {answer!r}")
        connection.sendall(request)

    return call


def open_streams() -> Iterator[str]:
    """Each has a task, which is running or waits for its turn."""
    task = shell("sleep 600", timeouts={"tool_ms": 170_000})
    yield f"| {_STREAMS:,} open | MB added |\n|---|--:|"
    for path in ("/stream", "/rpc"):
        with new_gateway() as gateway, ExitStack() as stack:
            gateway.run(python("print(1)"))
            idle, bearer = gateway.memory_mb(), {"Authorization": f"Bearer {gateway.token}"}
            submit = {"jsonrpc": "2.0", "id": 1, "method": "task.submit"}
            message = json.dumps(submit | {"params": task | {"stream": True}})
            for _ in range(_STREAMS):
                if path == "/stream":
                    stack.enter_context(gateway.post_raw(path, task))
                else:
                    socket = connect(gateway.rpc_url, additional_headers=bearer)
                    stack.enter_context(socket).send(message)
            eventually(lambda: gateway.status()["tasks"] == _STREAMS)
            yield f"| `{path}` | {gateway.memory_mb() - idle:.0f} |"


def memory() -> Iterator[str]:
    flood = shell("yes | head -c 1000000000", timeouts={"tool_ms": 170_000})
    with new_gateway() as gateway:
        client = Client(gateway.url, gateway.token)
        client.run(python("print(1)"))
        idle = gateway.memory_mb()
        yield f"| gateway | MB | seconds |\n|---|--:|--:|\n| idle | {idle:.0f} | |"

        def stream() -> None:
            response = client.post("/stream", flood)
            while response.read(1 << 20):
                pass

        for path, call in {"/run": lambda: client.run(flood), "/stream": stream}.items():
            seconds, added = timing.once(call) / 1000, gateway.peak_memory_mb() - idle
            yield f"| added at peak by printing 1 GB, `{path}` | {added:.0f} | {seconds:.1f} |"
