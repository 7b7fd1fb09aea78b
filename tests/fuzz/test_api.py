"""Generated requests and messages get an answer, and it is never that of an unexpected error.

Nothing here can aim the gateway at another host. The route that changes settings is left out, and
tasks run under the starter policy alone, which lets no call connect.
"""

import json

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from websockets.sync.client import connect

from tests.fuzz.mutation import mutated, with_one_change
from tests.harness.gateway import Gateway, eventually, python

CHANGES_SETTINGS, CHANGES_POLICY = "PUT /v1/config/{name}", "POST /v1/policy/allow"
NOT_FAULTS = {"no_model"}
ROLES = ("submitter", "auditor", "approver", "admin")
TASK = python(
    "pass",
    session_id="s",
    files={"a": "b"},
    env={"A": "b"},
    labels={"a": "b"},
    artifacts=["*"],
    timeouts={"tool_ms": 5000},
    sandbox={"scope": "call", "read_only_workspace": False},
)
FEW = settings(
    max_examples=max(settings().max_examples // 25, 4),
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)


@schemathesis.serializer("application/x-tar")
def as_bytes(_, value):
    return getattr(value, "data", None) or str(value).encode(errors="replace")


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    with Gateway(tmp_path_factory.mktemp("api")) as gateway:
        gateway.all_roles = gateway.new_key("holds-every-role", *ROLES)
        yield gateway
    assert '"level": "error"' not in gateway.log.read_text()
    assert gateway.cli("audit", "verify").returncode == 0


def check(response):
    if response.status_code >= 500:
        assert response.json()["error"]["code"] in NOT_FAULTS, response.text


def test_generated_requests_get_no_500(target):
    schema = schemathesis.openapi.from_dict(target.http.get("/openapi.json").json())
    with target.http_as(target.all_roles) as http:
        known = {"task_id": http.post("/run", json=TASK).json()["task_id"], "session_id": "s"}
    headers = {"Authorization": f"Bearer {target.all_roles}"}

    def send(case, names_what_exists):
        if names_what_exists:
            case.path_parameters.update({n: known[n] for n in known.keys() & case.path_parameters})
        check(case.call(base_url=target.url, headers=headers, timeout=60))

    def fuzz(operation):
        cases = st.one_of(operation.as_strategy(mode) for mode in GenerationMode)
        FEW(given(cases, st.booleans())(send))()

    operations = {result.ok().label: result.ok() for result in schema.get_all_operations()}
    del operations[CHANGES_SETTINGS]
    allow = operations.pop(CHANGES_POLICY)
    for operation in operations.values():
        fuzz(operation)
    eventually(lambda: not target.status()["tasks"])
    with target.policy(""):
        fuzz(allow)


def request(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def changed(*messages):
    by_field = st.sampled_from(messages).flatmap(with_one_change)
    return by_field.map(lambda value: json.dumps(value).encode()) | mutated(
        *(json.dumps(message).encode() for message in messages)
    )


RPC_MESSAGES = changed(
    request("task.submit", **TASK | {"tools": []}, stream=True, idempotency_key="k"),
    request("task.get", task_id="task_0") | {"auth": {"timestamp": "1"}},
    [request("task.cancel", request_id=1), request("tools.list", format="openai")],
)


@given(data=RPC_MESSAGES)
def test_no_rpc_message_ends_the_connection(target, data):
    headers = {"Authorization": f"Bearer {target.token}"}
    with connect(target.rpc_url, additional_headers=headers, proxy=None) as socket:
        socket.send(data)
        socket.send(json.dumps(request("server.info") | {"id": "the last"}))
        while '"the last"' not in (text := socket.recv(60)):
            assert '"code":-32603' not in text
        assert "result" in json.loads(text)


@given(
    data=changed(
        request("tools/call", name="file_list", arguments={"path": "."}, _meta={"a": 1}),
        request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={}),
        request("tools/list", cursor="a"),
    )
)
def test_no_mcp_message_gets_a_500(target, data):
    headers = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
    response = target.http.post("/mcp?tool=python", content=data, headers=headers)
    assert response.status_code < 500
    assert '"code":-32603' not in response.text
