"""Nothing outlives the credential that began it."""

import json
import socket
import uuid

import pytest
from websockets.exceptions import ConnectionClosed

from tests.e2e.test_rpc import ask, hear, open_rpc, request
from tests.harness.gateway import eventually, shell

SLEEP = shell("sleep 600", timeouts={"tool_ms": 170_000})
ASK = "@approval permit (principal, action, resource);"


@pytest.fixture
def name():
    return uuid.uuid4().hex


def rotate(gateway, name, grace=0):
    path = f"/v1/keys/{name}/rotate"
    return gateway.owner.request("POST", path, {"grace_seconds": grace})["token"]


def start(gateway, token, task):
    with gateway.http_as(token) as client:
        return client.post("/v1/tasks", json=task).json()["task_id"]


def report(gateway, task_id):
    return gateway.owner.request("GET", f"/v1/tasks/{task_id}")


def ending(gateway, task_id):
    return eventually(lambda: report(gateway, task_id).get("error"))["message"]


def waiting(gateway):
    return gateway.owner.request("GET", "/v1/approvals")["approvals"]


def test_a_rotation_with_no_grace_ends_running_queued_and_held_tasks(gateway, name):
    token = gateway.new_key(name, "submitter")
    tasks = [start(gateway, token, SLEEP | {"session_id": "one-at-a-time"}) for _ in range(2)]
    eventually(lambda: gateway.records("call.decided", task_id=tasks[0]))
    with gateway.policy(ASK):
        tasks.append(start(gateway, token, SLEEP))
        eventually(lambda: waiting(gateway))
        rotate(gateway, name)
        assert [ending(gateway, task) for task in tasks] == ["the key was rotated"] * 3
    assert not waiting(gateway)


def test_when_a_grace_runs_out_just_the_old_credentials_work_ends(gateway, name):
    first = gateway.new_key(name, "submitter")
    second = rotate(gateway, name, 3600)
    old = start(gateway, first, SLEEP)
    with open_rpc(gateway, first) as connection:
        assert "result" in ask(connection, request(1, "server.info"))
        assert report(gateway, old)["status"] == "running"
        middle = start(gateway, second, SLEEP)
        new = start(gateway, rotate(gateway, name, 1), SLEEP)  # which shortens the first grace
        with pytest.raises(ConnectionClosed, match=r"1008.*rotated"):
            hear(connection)
    assert [ending(gateway, task) for task in (old, middle)] == ["the key was rotated"] * 2
    assert report(gateway, new)["status"] == "running"
    gateway.owner.request("POST", f"/v1/tasks/{new}/cancel")


def test_a_rotation_ends_a_stream_of_another_keys_task(gateway, name):
    task = start(gateway, gateway.token, SLEEP)
    with (
        gateway.http_as(gateway.new_key(name, "auditor")) as auditor,
        auditor.stream("GET", f"/v1/tasks/{task}/events") as response,
    ):
        rotate(gateway, name)
        gateway.owner.request("POST", f"/v1/tasks/{task}/cancel")
        assert b"cancelled" not in response.read()


def test_a_request_that_began_before_a_rotation_changes_nothing(gateway, name):
    body = json.dumps({"name": f"{name}-made", "roles": ["admin"]})
    head = (
        "POST /v1/keys HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"
        f"Authorization: Bearer {gateway.new_key(name, 'admin')}\r\n"
        f"Content-Length: {len(body)}\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", gateway.http.base_url.port)) as connection:
        connection.sendall(head.encode())
        assert b" 100 " in connection.recv(1000)
        rotate(gateway, name)
        connection.sendall(body.encode())
        assert b" 401 " in connection.recv(1000)


def test_a_proxied_requests_approval_is_never_ones_own_and_ends_with_its_credential(gateway):
    token = rotate(gateway, "local")
    task = shell("curl -s http://127.0.0.2:9/", sandbox={"http_allowlist": ["127.0.0.2:9"]})
    rules = 'permit (principal, action in Action::"builtin", resource);'
    rules += '@approval permit (principal, action == Action::"connect", resource);'
    with gateway.policy(rules), gateway.http_as(token) as local:
        local.post("/run", json=task)
    (approval,) = waiting(gateway)
    assert b"one person" in gateway.cli("approvals", "approve", approval["approval_id"]).stderr
    rotate(gateway, "local")
    eventually(lambda: not waiting(gateway))
