"""Clients of `/mcp` that share a key, and whose URL names no session."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.harness.gateway import eventually, shell

pytestmark = pytest.mark.anyio

URL = "/mcp?tool=shell_command&timeout=2m"
HANDLE = "fumehood_workspace"
ACCEPT = {"Accept": "application/json, text/event-stream"}


@asynccontextmanager
async def connect(gateway, mode, url=URL):
    bearer = {"Authorization": f"Bearer {gateway.token}"}
    async with (
        httpx2.AsyncClient(headers=bearer, trust_env=False, timeout=120) as http,
        Client(streamable_http_client(gateway.url + url, http_client=http), mode=mode) as client,
    ):
        yield client


async def run(client, command, **more):
    return await client.call_tool("shell_command", {"command": command, **more})


def post(http, method, params, token=None):
    """As a client of the versions before 2026-07-28."""
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return http.post(URL, json=message, headers=ACCEPT | header(token))


def header(token):
    return {"Mcp-Session-Id": token} if token else {}


def initialize(http):
    client = {"name": "test", "version": "1"}
    params = {"protocolVersion": "2025-03-26", "capabilities": {}, "clientInfo": client}
    return post(http, "initialize", params).headers["Mcp-Session-Id"]


def call(http, command, token=None, **more):
    """The result, or the status of a refusal."""
    params = {"name": "shell_command", "arguments": {"command": command, **more}}
    response = post(http, "tools/call", params, token)
    if not response.is_success:
        return response.status_code
    return json.loads(response.text.partition("data: ")[2])["result"]


def text(result):
    return result["content"][0]["text"]


async def test_clients_with_protocol_sessions_share_no_files(gateway):
    async with connect(gateway, "legacy") as one, connect(gateway, "legacy") as other:
        (tool,) = (await one.list_tools()).tools
        assert HANDLE not in tool.input_schema["properties"]
        await run(one, "echo mine > a")
        assert (await run(other, "ls; rm -f a")).content[0].text == ""
        read = await run(one, "cat a")
        assert [block.text for block in read.content] == ["mine\n"]
    assert gateway.records("session.deleted", session_id=read.meta["fumehood"]["session_id"])


async def test_a_handle_keeps_a_workspace_and_is_no_argument(gateway):
    async with connect(gateway, "auto") as client:
        assert client.protocol_version == "2026-07-28"
        (tool,) = (await client.list_tools()).tools
        assert "30 days" in tool.input_schema["properties"][HANDLE]["description"]
        first = await run(client, "echo mine > a")
        handle = first.meta["fumehood"]["handle"]
        assert f'"{HANDLE}": "{handle}"' in first.content[1].text
        for omitted in ({}, {HANDLE: None}, {HANDLE: ""}):
            listing, notice = (await run(client, "ls; rm -f a", **omitted)).content
            assert (listing.text, "new, empty workspace" in notice.text) == ("", True)
        read = await run(client, "cat a", **{HANDLE: handle})
        assert [block.text for block in read.content] == ["mine\n"]
    assert handle not in json.dumps(gateway.records())
    path = f"/v1/sessions/{read.meta['fumehood']['session_id']}/files/a"
    assert gateway.http.get(path).text == "mine\n"


async def test_a_handle_names_no_other_session(gateway, session):
    gateway.run(shell("echo named > a", session_id=session))
    token = initialize(gateway.http)
    minted = call(gateway.http, "true")["_meta"]["fumehood"]
    with gateway.http_as(gateway.new_key("mcp-other", "submitter")) as http:
        of_other_key = call(http, "true")["_meta"]["fumehood"]["handle"]
        assert call(http, "true", token) == 404
    ids = [minted["session_id"], minted["session_id"].removeprefix("mcp-")]
    async with connect(gateway, "auto") as client:
        for handle in [session, token, of_other_key, *ids, "0" * 32, 0, {}]:
            refused = await run(client, "cat a", **{HANDLE: handle})
            assert (refused.is_error, refused.meta["fumehood"].get("task_id")) == (True, None)
            assert "no such workspace, or it has expired" in refused.content[0].text
    for token in (session, minted["handle"], *ids):
        assert call(gateway.http, "cat a", token) == 404


async def test_a_refused_task_gives_no_handle(gateway):
    async with connect(gateway, "auto", f"{URL}&image=absent") as client:
        (only,) = (await run(client, "true")).content
    assert "sandbox.images" in only.text


async def test_a_plugin_keeps_a_parameter_of_the_handles_name(start_gateway):
    own = start_gateway()
    parameters = [{"name": HANDLE, "type": "string"}]
    tool = {"name": "t", "parameters": parameters, "handler": "python:t"}
    (plugin := own.data / "plugins/p").mkdir()
    (plugin / "plugin.py").write_text(f"def t({HANDLE}): return {HANDLE} + open('a').read()")
    (plugin / "plugin.json").write_text(json.dumps({"name": "p", "version": "1", "tools": [tool]}))
    own.allow("t")
    async with connect(own, "auto", f"{URL}&tool=t") as client:
        for listed in (await client.list_tools()).tools:
            assert f"{HANDLE}_" in listed.input_schema["properties"]
        handle = (await run(client, "printf file > a")).meta["fumehood"]["handle"]
        result = await client.call_tool("t", {HANDLE: "its own ", f"{HANDLE}_": handle})
    assert "its own file" in result.content[0].text


def test_sessions_outlast_the_gateway_and_end_with_the_retention(start_gateway):
    own = start_gateway()
    token, unused = initialize(own.http), initialize(own.http)
    call(own.http, "echo header > a", token)
    handle = {HANDLE: call(own.http, "echo handle > a")["_meta"]["fumehood"]["handle"]}
    own.stop()
    own.start()
    assert text(call(own.http, "cat a", token)) == "header\n"
    assert text(call(own.http, "cat a", **handle)) == "handle\n"
    assert text(call(own.http, "ls", unused)) == ""
    own.configure(limits__retention_days=1e-9)
    own.stop()
    own.start()
    eventually(lambda: own.records("storage.collected"))
    assert call(own.http, "cat a", token) == 404
    assert "expired" in text(call(own.http, "cat a", **handle))


def test_a_session_that_is_being_deleted_takes_no_more_calls(gateway):
    token = initialize(gateway.http)
    session_id = call(gateway.http, "true", token)["_meta"]["fumehood"]["session_id"]
    with ThreadPoolExecutor() as threads:
        threads.submit(call, gateway.http, "sleep 600", token)
        running = eventually(lambda: gateway.records("call.decided", session_id=session_id)[1:])
        deletion = threads.submit(gateway.http.delete, URL, headers=header(token))
        try:
            eventually(lambda: post(gateway.http, "ping", {}, token).status_code == 404, 20)
        finally:
            gateway.sdk.cancel_task(running[0]["task_id"])
        assert deletion.result().status_code == 204
    assert call(gateway.http, "true", token) == 404


def test_a_session_is_recorded_and_charged_to_its_key(start_gateway):
    own = start_gateway(limits__storage_mb_per_key=1)
    token = initialize(own.http)
    (created,) = own.records("session.created")
    meta = call(own.http, "head -c 2000000 /dev/urandom > f", token)["_meta"]["fumehood"]
    assert (created["actor"]["key"], created["session_id"]) == ("ci", meta["session_id"])
    assert post(own.http, "initialize", {}).json()["error"]["code"] == "storage_full"
    assert own.records("session.created") == [created]
