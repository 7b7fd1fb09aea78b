"""Tool code that misuses the proxy is on record, is told why, and holds up no other key."""

import pytest

from tests.harness import web
from tests.harness.gateway import Gateway, eventually, python, shell

ALL = "permit (principal, action, resource);"
APPROVE = '@approval permit (principal, action == Action::"connect", resource);'
CLIENT = """
import socket, ssl
def send(data):
    proxy = socket.create_connection(("127.0.0.1", 3128))
    proxy.sendall(data.encode())
    return proxy, proxy.recv(4096).decode()
def tunnel(host):
    return send(f"CONNECT {host} HTTP/1.1\\r\\nHost: {host}\\r\\n\\r\\n")
"""


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    env, tls = web.prepare(folder := tmp_path_factory.mktemp("web"))
    with Gateway(tmp_path_factory.mktemp("abuse"), env) as gateway, web.Web(tls) as site:
        with gateway.policy(ALL):
            yield gateway, site, folder
        assert "unexpected error" not in gateway.log.read_text()


def attempt(gateway, code, *hosts):
    """The call's result, and its requests as the log has them."""
    timeouts = {"tool_ms": 120_000}
    body = gateway.run(python(CLIENT + code, sandbox={"http_allowlist": hosts}, timeouts=timeouts))
    assert body["status"] == "completed", body["calls"][0]["stderr"]
    return body["calls"][0], gateway.records("request.decided", task_id=body["task_id"])


def test_a_tunnel_that_brings_no_request_is_on_record(world):
    gateway, site, _ = world
    code = f"kept = tunnel('unlisted.test:22'), tunnel('{site.host}')"
    result, records = attempt(gateway, code, site.host)
    assert sorted((r["host"], r["port"], r["method"], r["decision"]) for r in records) == [
        ("good.test", site.server_port, "CONNECT", "deny"),
        ("unlisted.test", 22, "CONNECT", "deny"),
    ]
    assert [refused["host"] for refused in result["refused"]] == ["unlisted.test"]


def test_a_program_that_does_not_trust_the_proxy_is_explained(world):
    gateway, site, _ = world
    code = f"""try:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.wrap_socket((kept := tunnel('{site.host}')[0]).dup(), server_hostname='good.test')
except ssl.SSLError:
    while kept.recv(4096): pass"""
    result, (record,) = attempt(gateway, code, site.host)
    assert "does not trust the proxy's certificate" in record["reason"]
    assert result["refused"] == [{"host": "good.test", "reason": record["reason"]}]


def test_what_is_not_http_is_answered_and_on_record(world):
    gateway, site, _ = world
    code = "print(send('SSH-2.0-client\\r\\n\\r\\n')[1])"
    result, (record,) = attempt(gateway, code, site.host)
    assert result["stdout"].startswith("HTTP/1.1 400")
    assert (record["decision"], record["reason"] in result["stdout"]) == ("deny", True)


def test_headers_pass_up_to_their_limit(world):
    gateway, site, _ = world
    code = r"""for size in 63 << 10, 200 << 10:
    print(send(f"GET http://unlisted.test HTTP/1.0\r\nX: {'x' * size}\r\n\r\n")[1][9:12])"""
    result, records = attempt(gateway, code, site.host)
    assert (result["stdout"].split(), "64 kB" in records[1]["reason"]) == (["403", "400"], True)


def test_a_call_gets_certificates_for_a_bounded_number_of_hosts(world):
    gateway, *_ = world
    code = "for n in [*range(258), 0]: print(tunnel(f'host{n}.many.test:443')[1][9:12])"
    result, records = attempt(gateway, code, "*.many.test")
    assert result["stdout"].split() == ["200"] * 256 + ["429", "429", "200"]
    assert len(records) == 259


def test_a_request_past_the_open_approvals_is_on_record(world):
    gateway, *_ = world
    request = "GET http://good.test/{n} HTTP/1.1\\r\\nHost: good.test\\r\\n\\r\\n"
    code = f"for n in range(101): print(send(f'{request}')[1][9:12])"
    with gateway.policy(ALL + APPROVE):
        result, records = attempt(gateway, code, "good.test")
    assert result["stdout"].split() == ["403"] * 100 + ["429"]
    assert [record["decision"] for record in records] == ["approval"] * 100 + ["deny"]


def test_a_body_that_needs_approval_is_bounded(world):
    gateway, site, _ = world
    post = f"/dev/zero | curl -s --data-binary @- {site.url}"
    task = shell(
        f"head -c 1M {post}; head -c 20M {post}; true",
        sandbox={"http_allowlist": [site.host]},
        timeouts={"tool_ms": 120_000},
    )
    with (
        gateway.policy(ALL + APPROVE),
        gateway.http_as(gateway.new_key("big", "submitter")) as http,
    ):
        task_id = http.post("/run", json=task).json()["task_id"]
    within, over = gateway.records("request.decided", task_id=task_id)
    assert (within["decision"], "at most 1 MB" in over["reason"]) == ("approval", True)


def test_slow_names_hold_up_no_other_key(world):
    gateway, site, folder = world
    names = f"many.test:{site.server_port}"
    fetch = f"curl -s -Z --parallel-immediate 'https://slow[1-40].{names}'"
    timeouts = {"connect_ms": 100_000, "tool_ms": 100_000}
    (folder / "stall").touch()
    try:
        slow = shell(fetch, sandbox={"http_allowlist": [f"*.{names}"]}, timeouts=timeouts)
        task_id = gateway.sdk.request("POST", "/v1/tasks", slow)["task_id"]
        eventually(lambda: len(gateway.records("request.decided", task_id=task_id)) == 40)
        task = shell(f"curl -s {site.url}", sandbox={"http_allowlist": [site.host]}, session_id="s")
        with gateway.http_as(gateway.new_key("other", "submitter")) as other:
            assert other.post("/run", json=task, timeout=40).json()["final"] == "hello"
        gateway.sdk.request("POST", f"/v1/tasks/{task_id}/cancel")
        assert (folder / "lookups").read_text().count("slow") == 16
    finally:
        (folder / "stall").unlink()
