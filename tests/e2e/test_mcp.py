"""With the official client, in both eras of the protocol."""

import json
from contextlib import asynccontextmanager

import anyio
import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.harness.gateway import FUMEHOOD, eventually

pytestmark = pytest.mark.anyio

TOOLS = ["shell_command", "run_command"]
LISTING = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
ACCEPT = {"Accept": "application/json, text/event-stream"}


@asynccontextmanager
async def mcp_client(gateway, way, mode, session):
    if way == "stdio":
        flags = [word for tool in TOOLS for word in ("--tool", tool)]
        arguments = ["mcp", *flags, "--session", session, "--timeout", "2m"]
        server = StdioServerParameters(command=FUMEHOOD, args=arguments, env=gateway.env)
        async with Client(server, mode=mode) as client:
            yield client
        return
    url = f"{gateway.url}{way}?tool={'&tool='.join(TOOLS)}&session={session}&timeout=2m"
    bearer = {"Authorization": f"Bearer {gateway.token}"}
    async with (
        httpx2.AsyncClient(headers=bearer, trust_env=False, timeout=120) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode) as client,
    ):
        yield client


@pytest.mark.parametrize(
    ("way", "mode"), [("stdio", "auto"), ("stdio", "legacy"), ("/mcp", "auto"), ("/mcp/", "legacy")]
)
async def test_a_client_gets_its_tools_a_lasting_workspace_and_no_more(gateway, session, way, mode):
    async with mcp_client(gateway, way, mode, session) as client:
        assert sorted(tool.name for tool in (await client.list_tools()).tools) == sorted(TOOLS)
        await client.call_tool("shell_command", {"command": "echo 猫 > a"})
        read = await client.call_tool("run_command", {"argv": ["cat", "a"]})
        assert (read.content[0].text, read.is_error) == ("猫\n", False)
        assert gateway.records("call.decided", task_id=read.meta["fumehood"]["task_id"])
        for name, arguments, words in [
            ("python", {"code": "print(1)"}, "not in the task's allowlist"),
            ("shell_command", {"command": "true", "tools": ["python"]}, "tools is unknown"),
            ("shell_command", {"command": "exit 3"}, "exit code 3"),
        ]:
            failed = await client.call_tool(name, arguments)
            assert failed.is_error
            assert words in failed.content[0].text


@pytest.mark.parametrize("way", ["stdio", "/mcp"])
async def test_a_cancelled_request_cancels_its_task(gateway, session, way):
    def wait_for(event, **fields):
        eventually(lambda: gateway.records(event, session_id=session, **fields))

    async with mcp_client(gateway, way, "auto", session) as client:
        async with anyio.create_task_group() as group:
            group.start_soon(client.call_tool, "shell_command", {"command": "sleep 600"})
            await anyio.to_thread.run_sync(wait_for, "call.decided")
            group.cancel_scope.cancel()
        await anyio.to_thread.run_sync(lambda: wait_for("task.finished", status="cancelled"))


async def test_an_earlier_client_that_disconnects_cancels_its_task(gateway, session):
    params = {"name": "shell_command", "arguments": {"command": "sleep 600"}}
    url = f"/mcp?tool=shell_command&session={session}&timeout=2m"
    call = LISTING | {"method": "tools/call", "params": params}
    with gateway.http.stream("POST", url, json=call, headers=ACCEPT):
        eventually(lambda: gateway.records("call.decided", session_id=session))
    eventually(lambda: gateway.records("task.finished", session_id=session, status="cancelled"))


async def test_every_array_says_what_it_holds(start_gateway):
    own = start_gateway(server__public_url="https://gateway.example.test")
    schema = {"properties": {"rows": {"type": "array", "items": {"type": "array"}}}}
    tool = {"name": "t", "description": "d", "parameters": schema, "handler": "python:t"}
    (plugin := own.data / "plugins/p").mkdir()
    (plugin / "plugin.py").write_text("def t(rows): pass")
    (plugin / "plugin.json").write_text(json.dumps({"name": "p", "version": "1", "tools": [tool]}))
    behind_proxy = ACCEPT | {"Host": "gateway.example.test"}
    answer = own.http.post("/mcp?tool=t", json=LISTING, headers=behind_proxy)
    (listed,) = json.loads(answer.text.partition("data: ")[2])["result"]["tools"]
    assert listed["inputSchema"]["properties"]["rows"]["items"] == {"type": "array", "items": {}}


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("", "name each tool"),
        ("tool=pyton", "mean python"),
        ("tools=python", "mean tool"),
        ("tool=python&session=", "session: give"),
        ("tool=python&session=a&session=b", "session takes one value"),
        ("tool=python&timeout=30", "has no unit"),
        ("tool=python&timeout=0.1ms", "at once"),
    ],
)
async def test_a_bad_url_says_what_is_wrong(gateway, query, words):
    answer = gateway.http.post(f"/mcp?{query}", json=LISTING, headers=ACCEPT)
    assert answer.status_code == 422
    assert words in answer.json()["error"]["message"]


async def test_it_needs_a_submitter_and_a_tool(gateway):
    for token, status in [("wrong", 401), (gateway.new_key("mcp-auditor", "auditor"), 403)]:
        with gateway.http_as(token) as http:
            assert http.post("/mcp?tool=python", json=LISTING).status_code == status
    assert b"--tool python" in gateway.cli("mcp").stderr
