"""Every tool through every interface, and the command line."""

import asyncio
import json
import random
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial

from websockets.sync.client import connect

from fumehood_sdk import AgentClient, AsyncAgentClient
from tests.harness.gateway import FUMEHOOD, Gateway, Json, calls

from . import timing
from .client import Client, new_gateway

Way = Callable[[str, Json], object]
"""Makes one call, and raises unless it went well."""

_TOOLS = ["python", "shell_command", "run_command", "file_write", "file_read", "file_list"]
_MCP_VERSION = "2026-07-28"
_MCP_META = {
    "io.modelcontextprotocol/protocolVersion": _MCP_VERSION,
    "io.modelcontextprotocol/clientCapabilities": {},
}
_PAUSE_SECONDS = 0.25


def by_interface() -> Iterator[str]:
    """The interfaces take turns, so that a drift in the machine's speed falls on all alike."""
    with new_gateway() as gateway, ExitStack() as stack:
        ways = _ways(gateway, stack)
        medians = _in_turns(ways, "python", lambda: {"code": f"print({time.time_ns()})"}, 30)
    yield "| `python`, in a session | median ms | over `/run` |\n|---|--:|--:|"
    yield from (f"| {n} | {ms:.1f} | {ms - medians['`/run`']:+.1f} |" for n, ms in medians.items())


def by_tool() -> Iterator[str]:
    def text(size: int) -> str:
        return random.randbytes(size // 2).hex()  # noqa: S311

    imports = "import json, re\nprint(json.dumps(re.findall(r'\\d+', 'a1 b22')))"
    cases: dict[str, tuple[str, Callable[[], Json]]] = {
        "`python` that imports json and re": ("python", lambda: {"code": imports}),
        "`shell_command`, `echo`": ("shell_command", lambda: {"command": f"echo {text(8)}"}),
        "`shell_command` that prints 1 MB": ("shell_command", lambda: {"command": "seq 160000"}),
        "`run_command`, 1 MB of stdin": (
            "run_command",
            lambda: {"argv": ["wc"], "stdin": text(10**6)},
        ),
        "`file_write`, 10 kB": ("file_write", lambda: {"path": "a", "content": text(10**4)}),
        "`file_list`": ("file_list", lambda: {"path": "."}),
        "`file_read`, 10 kB": ("file_read", lambda: {"path": "a"}),
        "`file_write`, 1 MB": ("file_write", lambda: {"path": "a", "content": text(10**6)}),
        "`file_read`, 1 MB": ("file_read", lambda: {"path": "a"}),
    }
    with new_gateway() as gateway, ExitStack() as stack:
        ways = {name: way for name, way in _ways(gateway, stack).items() if "signed" not in name}
        yield f"| median ms | {' | '.join(ways)} |\n|---|{'--:|' * len(ways)}"
        for name, (tool, arguments) in cases.items():
            medians = _in_turns(ways, tool, arguments, 5).values()
            yield f"| {name} | {' | '.join(f'{ms:.0f}' for ms in medians)} |"


def command_line() -> Iterator[str]:
    yield "| `fumehood run -- true`, from start to exit | median ms |\n|---|--:|"
    with new_gateway() as gateway:
        run = partial(timing.spaced, lambda: gateway.cli("run", "true").check_returncode())
        yield f"| with a gateway running | {timing.median(run(15)):,.0f} |"
        gateway.stop()
        yield f"| with none | {timing.median(run(9)):,.0f} |"


def _in_turns(
    ways: dict[str, Way], tool: str, arguments: Callable[[], Json], rounds: int
) -> dict[str, float]:
    samples: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(1 + rounds):
        for name, way in ways.items():
            time.sleep(_PAUSE_SECONDS)
            samples[name].append(timing.once(partial(way, tool, arguments())))
    return {name: timing.median(each[1:]) for name, each in samples.items()}


def _ways(gateway: Gateway, stack: ExitStack) -> dict[str, Way]:
    """MCP always has a session, so the others have the same one. Its clients here are bare."""

    def task(tool: str, arguments: Json) -> Json:
        return calls((tool, arguments), session_id="s")

    def sdk(url: str, **key: str) -> Way:
        client = stack.enter_context(AgentClient(url, **key))  # type: ignore[arg-type]
        return lambda tool, arguments: client.call(tool, arguments, session_id="s").check()

    def by_stream(tool: str, arguments: Json) -> None:
        _expect(b'"status":"completed"' in http.post("/stream", task(tool, arguments)).read())

    def by_rpc(tool: str, arguments: Json) -> None:
        socket.send(json.dumps(_request("task.submit", task(tool, arguments))))
        _expect(json.loads(socket.recv())["result"]["status"] == "completed")

    def by_async_sdk(tool: str, arguments: Json) -> None:
        loop.run_until_complete(asynchronous.call(tool, arguments, session_id="s")).check()

    def by_mcp(tool: str, arguments: Json) -> None:
        headers = {"MCP-Protocol-Version": _MCP_VERSION, "Mcp-Method": "tools/call"}
        headers |= {"Mcp-Name": tool, "Accept": "*/*", "Content-Type": "application/json"}
        path = f"/mcp?session=s&tool={'&tool='.join(_TOOLS)}"
        _expect(not json.load(http.post(path, _mcp(tool, arguments), headers))["result"]["isError"])

    def by_stdio(tool: str, arguments: Json) -> None:
        assert stdio.stdin and stdio.stdout  # noqa: PT018, S101
        stdio.stdin.write(json.dumps(_mcp(tool, arguments)).encode() + b"\n")
        stdio.stdin.flush()
        _expect(not json.loads(stdio.stdout.readline())["result"]["isError"])

    http, bearer = Client(gateway.url, gateway.token), {"Authorization": f"Bearer {gateway.token}"}
    socket = stack.enter_context(connect(gateway.rpc_url, additional_headers=bearer, max_size=None))
    loop, asynchronous = asyncio.new_event_loop(), AsyncAgentClient(gateway.url, gateway.token)
    key = gateway.owner.request("POST", "/v1/keys", {"name": "signer", "roles": ["submitter"]})
    pair = {name: key[name] for name in ("access_key", "secret_key")}
    command = [FUMEHOOD, "mcp", "--session=s", *(f"--tool={tool}" for tool in _TOOLS)]
    env = gateway.env | {"FUMEHOOD_URL": gateway.url, "FUMEHOOD_TOKEN": gateway.token}
    pipe = subprocess.PIPE
    stdio = stack.enter_context(subprocess.Popen(command, stdin=pipe, stdout=pipe, env=env))
    return {
        "`/run`": lambda tool, arguments: http.run(task(tool, arguments)),
        "`/stream`": by_stream,
        "`/rpc`": by_rpc,
        "SDK": sdk(gateway.url, token=gateway.token),
        "async SDK": by_async_sdk,
        "SDK, signed": sdk(gateway.url, **pair),
        "SDK, signed, WebSocket": sdk(gateway.rpc_url, **pair),
        "`/mcp`": by_mcp,
        "`fumehood mcp`": by_stdio,
    }


def _request(method: str, params: Json) -> Json:
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def _mcp(tool: str, arguments: Json) -> Json:
    return _request("tools/call", {"name": tool, "arguments": arguments, "_meta": _MCP_META})


def _expect(is_well: bool) -> None:
    if not is_well:
        raise RuntimeError("the call went wrong")
