"""Every way in is an adapter over one service: a task gives the same events and records by each."""

import asyncio
import json
import uuid

import pytest
from prometheus_client.parser import text_string_to_metric_families

from fumehood_sdk import AgentClient, AsyncAgentClient
from tests.e2e.test_mcp import TOOLS, mcp_client
from tests.e2e.test_rpc import hear, open_rpc, request
from tests.harness.gateway import parse, python, shell
from tests.typescript import package

# Blank lines, a line separator, and a last line with no newline.
COMMAND = r"echo 猫 > a; printf '\n\na\342\200\250b'"
OWN_TO_A_RUN = {"seq", "time", "salt", "task_id", "session_id", "duration_ms", "container"}
OWN_TO_A_RUN |= {"receipt", "actor", "workspace"}


def stored(gateway, task_id):
    return events_in(gateway.http.get(f"/v1/tasks/{task_id}/events"))


def events_in(response):
    return [(event.type, event.data) for event in parse([response.content])]


def by_run(gateway, task):
    return stored(gateway, gateway.run(task)["task_id"])


def by_stream(gateway, task):
    return events_in(gateway.http.post("/stream", json=task))


def by_rpc(gateway, task):
    with open_rpc(gateway) as socket:
        socket.send(json.dumps(request(1, "task.submit", **task, stream=True)))
        events = iter(lambda: hear(socket).get("params"), None)
        return [(event["type"], event["data"]) for event in events]


def by_sdk(gateway, task):
    with AgentClient(gateway.url, gateway.token) as client:
        return [(event.type, event.data) for event in client.stream(**task)]


def by_async_sdk(gateway, task):
    async def run():
        async with AsyncAgentClient(gateway.rpc_url, gateway.token) as client:
            return [(event.type, event.data) async for event in client.stream(**task)]

    return asyncio.run(run())


def by_typescript(gateway, task):
    package.build()
    command = ("node", package.HERE / "submit.mjs", gateway.rpc_url, gateway.token)
    lines = package.run(*command, stdin=json.dumps(task)).split("\n")[:-1]
    return [(event["type"], event["data"]) for event in map(json.loads, lines)]


def by_mcp(gateway, task):
    async def run():
        async with mcp_client(gateway, "/mcp", "auto", task["session_id"]) as client:
            return await client.call_tool("shell_command", {"command": COMMAND})

    return stored(gateway, asyncio.run(run()).meta["fumehood"]["task_id"])


def outcome(gateway, way):
    def common(fields):
        return {name: value for name, value in fields.items() if name not in OWN_TO_A_RUN}

    events = way(gateway, shell(COMMAND, session_id=uuid.uuid4().hex) | {"tools": TOOLS})
    printed = "".join(data["text"] for kind, data in events if kind == "tool_output")
    records = gateway.records(task_id=events[-1][1]["task_id"])
    others = [(kind, common(data)) for kind, data in events if kind != "tool_output"]
    return printed, others, list(map(common, records))


@pytest.mark.parametrize("way", [by_stream, by_rpc, by_sdk, by_async_sdk, by_typescript, by_mcp])
def test_a_task_is_the_same_by_every_way_in(gateway, way):
    printed, events, records = expected = outcome(gateway, by_run)
    assert (printed, len(events), len(records)) == ("\n\na\u2028b", 5, 4)
    assert outcome(gateway, way) == expected


def test_a_browser_at_the_root_is_led_to_the_console(gateway):
    with gateway.http_as("none") as http:
        assert http.get("/").headers["location"] == "/console"


def test_metrics_count_decisions_and_calls_for_those_who_may_see(gateway):
    def read():
        families = text_string_to_metric_families(auditor.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples]
        return {(each.name, *each.labels.values()): each.value for each in samples}

    with gateway.http_as(gateway.new_key("prometheus", "auditor")) as auditor:
        before = read()
        gateway.run(python("print(1)"))
        gateway.run(python("print(1)") | {"tools": []}, 403)
        after = read()
    for name in [
        ("fumehood_decisions_total", "allow"),
        ("fumehood_decisions_total", "deny"),
        ("fumehood_call_seconds_count", "ok", "python"),
        ("fumehood_task_seconds_count", "completed"),
    ]:
        assert after[name] == before.get(name, 0) + 1
    assert {("fumehood_pool_waiting",), ("fumehood_queue_waiting",)} <= after.keys()
    assert gateway.http.get("/metrics").status_code == 403
