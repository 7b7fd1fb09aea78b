import json
import signal
import time
import uuid

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from tests.harness.gateway import eventually, python, shell

SLEEP = shell("echo up; sleep 600", timeouts={"tool_ms": 170_000}, stream=True)


def open_rpc(gateway, token=None, **options):
    bearer = {"Authorization": f"Bearer {token or gateway.token}"}
    return connect(gateway.rpc_url, additional_headers=bearer, max_size=None, proxy=None, **options)


def request(number, method, **params):
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}


def hear(socket):
    return json.loads(socket.recv(120))


def ask(socket, message):
    socket.send(message if isinstance(message, str | bytes) else json.dumps(message))
    return hear(socket)


def begin(socket, number, task):
    """Returns the task's id, once its command has printed."""
    event = ask(socket, request(number, "task.submit", **task))
    while event["params"]["type"] != "tool_output":
        event = hear(socket)
    return event["params"]["task_id"]


def responses(socket, count):
    found = {}
    while len(found) < count:
        if "id" in (message := hear(socket)):
            found[message["id"]] = message
    return found


def status_of(gateway, task_id):
    return gateway.http.get(f"/v1/tasks/{task_id}").json()["status"]


@pytest.fixture
def socket(gateway):
    with open_rpc(gateway) as opened:
        yield opened


def test_tasks_share_a_connection_and_one_can_be_cancelled(socket):
    slow = begin(socket, "slow", SLEEP)
    quick = ask(socket, request(2, "task.submit", **python("print(2)")))
    assert (quick["id"], quick["result"]["final"]) == (2, "2\n")
    assert ask(socket, request(3, "task.get", task_id=slow))["result"]["status"] == "running"
    socket.send(json.dumps(request(4, "task.cancel", request_id="slow")))
    ended = responses(socket, 2)
    assert ended[4]["result"] == {"task_id": slow, "status": "cancelled"}
    assert ended["slow"]["error"]["data"]["error"]["code"] == "cancelled"


def test_a_batch_answers_its_requests_and_not_its_notifications(gateway, socket, session):
    notification = request(0, "task.submit", **shell("true", session_id=session))
    del notification["id"]
    batch = [request(1, "server.info"), notification, 7, request(None, "tools.list")]
    info, malformed, tools = ask(socket, batch)
    assert (info["id"], malformed["error"]["code"], tools["id"]) == (1, -32600, None)
    assert "python" in [tool["name"] for tool in tools["result"]["tools"]]
    assert gateway.records("task.finished", session_id=session)[0]["status"] == "completed"
    socket.send(json.dumps([{"jsonrpc": "2.0", "method": "no.such"}]))
    assert ask(socket, request(9, "server.info"))["id"] == 9


def test_bad_messages_get_the_standard_codes_and_disturb_no_task(gateway, socket):
    running = begin(socket, "other", SLEEP)
    for message, code in [
        ("{", -32700),
        (b"\xff", -32700),
        ('{"id": 1, "id": 2}', -32700),
        ("[" * 100_000, -32700),
        ("[]", -32600),
        ([request(n, "server.info") for n in range(257)], -32600),
        (" " * (33 << 20), -32600),
        ({"id": 1, "method": "server.info"}, -32600),
        (request(True, "server.info"), -32600),
        (request(1, "server.info") | {"params": 5}, -32600),
        (request(1, "task.sumbit"), -32601),
        (request(1, "server.info") | {"params": [1]}, -32602),
        (request(1, "task.submit", input="a", sandbox={"read_only_root": False}), -32602),
        (request(1, "task.submit", **python("") | {"stream": "yes"}), -32602),
        (request(1, "task.get", task_id="task_0"), -32000),
        (request(1, "task.submit", **python("") | {"tools": []}), -32000),
    ]:
        assert ask(socket, message)["error"]["code"] == code, str(message)[:100]
    assert status_of(gateway, running) == "running"


def test_closing_cancels_its_tasks_unless_they_are_detached(gateway):
    with open_rpc(gateway) as socket:
        attached, detached = begin(socket, 1, SLEEP), begin(socket, 2, SLEEP | {"detach": True})
    eventually(lambda: status_of(gateway, attached) == "cancelled")
    assert status_of(gateway, detached) == "running"
    gateway.sdk.cancel_task(detached)


def test_a_result_over_a_mebibyte_arrives(socket):
    result = ask(socket, request(1, "task.submit", **python("print('猫' * 340_000)")))["result"]
    assert result["calls"][0]["stdout"] == "猫" * 340_000 + "\n"
    assert len(json.dumps(result, ensure_ascii=False).encode()) > 1 << 20
    batch = ask(socket, [request(n, "task.get", task_id=result["task_id"]) for n in range(100)])
    assert "result" in batch[0]
    left_out = batch[-1]["error"]["data"]
    assert (left_out["error"]["code"], left_out["task_id"]) == ("too_large", result["task_id"])


def test_a_socket_that_is_not_read_holds_its_tool_back(gateway):
    with open_rpc(gateway, max_queue=1, close_timeout=0) as socket:
        before = gateway.memory_mb()
        flood = shell("yes", timeouts={"tool_ms": 3000}, stream=True)
        task_id = begin(socket, 1, flood)
        eventually(lambda: status_of(gateway, task_id) == "failed")
        assert gateway.memory_mb() - before < 50
        assert gateway.records("call.finished", task_id=task_id)[0]["stdout"]["bytes"] < 50 << 20


def test_revoking_a_key_closes_its_sockets(gateway):
    token = gateway.new_key(name := uuid.uuid4().hex, "submitter")
    with open_rpc(gateway, token) as busy, open_rpc(gateway, token) as idle:
        begin(busy, 1, SLEEP)
        gateway.owner.request("DELETE", f"/v1/keys/{name}")
        for socket in (busy, idle):
            with pytest.raises(ConnectionClosed, match=r"1008.*revoked"):
                responses(socket, 2)


def test_a_rotated_token_does_no_more_on_a_socket_that_it_opened(gateway):
    with open_rpc(gateway, gateway.new_key(name := uuid.uuid4().hex, "submitter")) as socket:
        gateway.owner.request("POST", f"/v1/keys/{name}/rotate", {})
        with pytest.raises(ConnectionClosed, match=r"1008.*rotated"):
            hear(socket)


def test_the_handshake_needs_a_key_and_no_other_sites_origin(gateway):
    for options, status in [({"token": "wrong"}, 401), ({"origin": "https://other.test"}, 403)]:
        with pytest.raises(InvalidStatus, match=str(status)):
            open_rpc(gateway, **options).__enter__()
    with open_rpc(gateway, gateway.new_key(uuid.uuid4().hex, "auditor"), origin=gateway.url) as own:
        refusal = ask(own, request(1, "task.submit", **python("")))["error"]
        assert refusal["data"]["error"]["code"] == "forbidden"
    assert "Upgrade" in gateway.http.get("/rpc").json()["error"]["message"]


def test_sigterm_lets_a_sockets_tasks_end_and_then_closes_it(start_gateway):
    own = start_gateway()
    with open_rpc(own) as socket:
        begin(socket, 1, shell("echo up; sleep 3; echo done", stream=True))
        own.process.send_signal(signal.SIGTERM)
        eventually(lambda: "stopping" in own.log.read_text())
        time.sleep(0.2)
        socket.send(json.dumps(request(2, "task.submit", **python(""))))
        ended = responses(socket, 2)
        assert ended[1]["result"]["final"] == "up\ndone\n"
        assert ended[2]["error"]["data"]["error"]["code"] == "interrupted"
        with pytest.raises(ConnectionClosed, match="1012"):
            hear(socket)
    assert own.process.wait(30) == 0
