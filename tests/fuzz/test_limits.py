"""Each stated limit, at its value and far past it, on a gateway whose memory is capped."""

import gzip
import json
import os
import resource
import socket

import pytest
from websockets.sync.client import connect

from fumehood.datadir import DataDir
from fumehood.policy import PolicyError
from fumehood.rules.files import read_files
from fumehood.rules.snapshot import Snapshot
from tests.fuzz.tar_bombs import END, header, padded, pax
from tests.harness.gateway import Gateway

MB = 1 << 20
MOST_MEMORY = 1536 * MB
FAR = 20
UNLISTED_CALL = {"name": "python", "arguments": {"code": ""}}


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    with Gateway(tmp_path_factory.mktemp("limits"), {"FUMEHOOD_LIMITS__UPLOAD_MB": "8"}) as gateway:
        resource.prlimit(gateway.process.pid, resource.RLIMIT_DATA, (MOST_MEMORY,) * 2)
        gateway.admin = gateway.http_as(gateway.new_key("admin", "admin"))
        with gateway.admin:
            yield gateway
        assert gateway.peak_memory_mb() < 600
    assert '"level": "error"' not in gateway.log.read_text()


def names(count):
    return [f"n{number}" for number in range(count)]


def nested(depth):
    return b"[" * depth + b"]" * depth


def task(**fields):
    """It is valid, and its first call is denied, so that nothing runs."""
    return json.dumps({"calls": [UNLISTED_CALL]} | fields, separators=",:").encode()


def with_argument(text):
    return b'{"calls":[{"name":"python","arguments":{"code":%b}}]}' % text


TASK_LIMITS = {
    "calls": (1000, lambda n: task(calls=[UNLISTED_CALL] * n)),
    "tools": (256, lambda n: task(tools=["file_list"] * n)),
    "session_id": (128, lambda n: task(session_id="s" * n)),
    "artifacts": (64, lambda n: task(artifacts=names(n))),
    "env": (256, lambda n: task(env=dict.fromkeys(names(n), ""))),
    "secrets": (32, lambda n: task(secrets=names(n))),
    "labels": (32, lambda n: task(labels=dict.fromkeys(names(n), ""))),
    "http_allowlist": (128, lambda n: task(sandbox={"http_allowlist": names(n)})),
    "memory_mb": (4096, lambda n: task(sandbox={"memory_mb": n})),
    "cpus": (4, lambda n: task(sandbox={"cpus": n})),
    "timeout_ms": (21_600_000, lambda n: task(timeouts={"tool_ms": n})),
    "recursion": (200, lambda n: with_argument(nested(n - 3))),
    "500,000 values": (500_000, lambda n: with_argument(b"[%b]" % b",".join([b"0"] * (n - 5)))),
    "too long": (4000, lambda n: task(files={("d" * 99 + "/") * (n // 100 - 1) + "f" * 100: ""})),
}


@pytest.mark.parametrize("named", TASK_LIMITS)
def test_a_limit_of_a_task(capped, named):
    most, make = TASK_LIMITS[named]
    assert capped.http.post("/run", content=make(most)).json()["error"]["code"] == "denied"
    answer = capped.http.post("/run", content=make(most * FAR))
    assert (answer.status_code, named in answer.json()["error"]["message"]) == (422, True)


def test_commas_in_a_text_are_not_values(capped):
    answer = capped.http.post("/run", content=task(files={"a.csv": '"a\\",' * 600_000}))
    assert answer.json()["error"]["code"] == "denied"


@pytest.mark.parametrize("count", [490_000, 2_000_000])
def test_a_body_of_nothing_but_mistakes(capped, count):
    body = b"{%b}" % b",".join(b'"%x":0' % number for number in range(count))
    assert capped.http.post("/run", content=body).status_code == 422


def status_of_raw(gateway, head):
    address = "127.0.0.1", gateway.http.base_url.port
    with socket.create_connection(address, 60) as connection:
        try:
            connection.sendall(f"{head}\r\nHost: localhost\r\n\r\n".encode())
            return int(connection.recv(12)[9:])
        except ConnectionError:
            return 400


def test_the_size_of_a_body_and_of_headers(capped):
    answer = capped.http.post("/run", content=task().ljust(32 * MB))
    assert answer.json()["error"]["code"] == "denied"
    head = f"POST /run HTTP/1.1\r\nAuthorization: Bearer {capped.token}"
    assert status_of_raw(capped, f"{head}\r\nContent-Length: {1 << 40}") == 413
    sizes = 63 << 10, 64 * MB
    heads = (f"GET /healthz HTTP/1.1\r\nX-Long: {'x' * size}" for size in sizes)
    assert [status_of_raw(capped, head) for head in heads] == [200, 400]


def test_the_size_of_a_secret_and_of_names(capped):
    def statuses(times):
        secret, key = {"value": "v" * 65_536 * times}, {"name": "k" * 64 * times}
        once = {"Idempotency-Key": "i" * 256 * times}
        return [
            capped.admin.put("/v1/secrets/LONG", json=secret).status_code,
            capped.admin.post("/v1/keys", json=key | {"roles": ["auditor"]}).status_code,
            capped.http.post("/run", content=task(), headers=once).status_code,
        ]

    assert (statuses(1), statuses(FAR)) == ([204, 201, 403], [422] * 3)


def test_the_size_of_an_upload(capped):
    def status(*pieces):
        return capped.http.post("/v1/uploads", content=b"".join(pieces)).status_code

    zeros, end = gzip.compress(bytes(MB)), gzip.compress(END)
    assert status(gzip.compress(header("a", 8 * MB)), zeros * 8, end) == 200
    assert status(gzip.compress(header("a", 4000 * MB)), zeros * 4000, end) == 413
    assert status(pax({"path": "a/" * 1999 + "bb"}), header("a", 1), padded(b"x"), END) == 200
    assert status(pax({"path": "a/" * 100_000 + "b"}), header("a"), END) == 422


def test_the_size_of_a_batch(capped):
    request = {"jsonrpc": "2.0", "id": 1, "method": "server.info"}
    headers = {"Authorization": f"Bearer {capped.token}"}
    with connect(capped.rpc_url, additional_headers=headers, proxy=None) as connection:
        connection.send(json.dumps([request] * 256 * FAR))
        assert "256" in json.loads(connection.recv(60))["error"]["message"]
        connection.send(json.dumps([request] * 256))
        assert len(json.loads(connection.recv(60))) == 256


def test_the_depth_of_a_rule():
    def problems(depth):
        condition = "(" * (depth - 1) + "true" + ")" * (depth - 1)
        rule = f"permit (principal, action, resource) when {{ {condition} }};"
        return "".join(Snapshot.compile({"policy.cedar": rule.encode()}).problems)

    assert (problems(64), "64 deep" in problems(100_000)) == ("", True)


def test_the_size_of_the_policy_and_the_plugins(tmp_path):
    datadir, plugin = DataDir(tmp_path), tmp_path / "plugins/p"
    plugin.mkdir(parents=True)
    for path, most in (datadir.policy, 4), (plugin / "data", 16):
        path.touch()
        os.truncate(path, 1 << 32)
        with pytest.raises(PolicyError, match=f" {most} MB"):
            read_files(datadir)
        os.truncate(path, most * MB)
    for name in names(998):  # the folder counts too
        (plugin / name).touch()
    assert len(read_files(datadir)) == 1000
    (plugin / "one more").touch()
    with pytest.raises(PolicyError, match="1000 files"):
        read_files(datadir)
