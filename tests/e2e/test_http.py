"""`/run` and `/stream`, and who may use them."""

import json
import re
import shutil
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
import trustme
from jsonschema import Draft202012Validator

from tests.harness.gateway import FUMEHOOD, calls, eventually, free_port, python, shell

CALL = '"calls": [{"name": "python", "arguments": {"code": ""}}], "tools": ["python"]'


def test_calls_run_in_order_and_stop_at_the_first_failure(gateway):
    response = gateway.http.post("/run", json=shell("echo a", "echo b >&2; exit 3", "echo c"))
    body = response.json()
    assert (response.status_code, body["status"]) == (200, "failed")
    assert response.headers["X-Task-Id"] == body["task_id"]
    assert [(step["kind"], step["detail"]) for step in body["steps"]] == [
        ("tool_call", "shell_command({'command': 'echo a'}) -> a\n"),
        (
            "tool_call",
            "shell_command({'command': 'echo b >&2; exit 3'}) -> [stderr]\nb\n[exit code 3]",
        ),
        ("final", body["final"]),
    ]


def test_a_stream_is_numbered_events_in_utf8(gateway):
    response = gateway.http.post("/stream", json=shell("echo 猫"))
    events = re.findall(r"event: (\w+)\ndata: (.*)\nid: (\d+)\n\n", response.text)
    assert [event[0] for event in events] == [
        "tool_call",
        "tool_output",
        "tool_result",
        "step",
        "step",
        "final",
    ]
    assert [event[2] for event in events] == list("123456")
    assert '"猫\\n"' in events[1][1]
    assert json.loads(events[-1][1])["task_id"] == response.headers["X-Task-Id"]


def test_a_denial_in_a_stream_is_its_one_error_event(gateway):
    events = list(gateway.sdk.stream(**shell("true") | {"tools": []}))
    assert [event.type for event in events] == ["tool_call", "tool_result", "step", "error"]
    assert events[-1].data["code"] == "denied"


def test_a_quiet_stream_has_heartbeats(gateway):
    task = shell("sleep 600", timeouts={"tool_ms": 170_000})
    with gateway.http.stream("POST", "/stream", json=task) as response:
        assert ": heartbeat" in response.iter_lines()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("{}", "either `input`"),
        (f'{{{CALL}, "input": "both"}}', "either `input`"),
        (f'{{{CALL}, "sesion_id": "a"}}', "did you mean session_id?"),
        (f'{{{CALL}, "tools": []}}', 'duplicate key "tools"'),
        (f'{{{CALL}, "detach": "yes"}}', "detach"),
        (f'{{{CALL}, "timeouts": {{"tool_ms": 1000000000000}}}}', "limits.timeout_ms"),
        (f'{{{CALL}, "env": {{"A=B": ""}}}}', "env"),
        (f'{{{CALL}, "sandbox": {{"http_allowlist": ["a/b"]}}}}', "not a host"),
        (f'{{{CALL}, "artifacts": ["../x"]}}', "outside /workspace"),
        ('{"input": "x", "tools": ["pyton"]}', "did you mean python?"),
        ('{"calls": [{"name": "python"}], "tools": ["python"]}', "code: Field required"),
        ('{"calls": [{"name": "python", "arguments": {"a": 1e999}}]}', "JSON"),
        ('{"input": "\\ud800"}', "JSON"),
        ("[" * 100_000, "JSON"),
        ("null", "dictionary"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_bad_body_gets_422_with_the_cause(gateway, body, message):
    response = gateway.http.post("/run", content=body)
    assert response.status_code == 422
    assert message in response.json()["error"]["message"]


def test_a_body_saved_on_windows_works(gateway):
    assert gateway.http.post("/run", content=f"\ufeff{{\r\n{CALL}}}\r\n").status_code == 200


@pytest.mark.parametrize("is_chunked", [False, True])
def test_a_body_past_the_limit_gets_413(gateway, is_chunked):
    chunks = [b" " * 2**20] * 33
    response = gateway.http.post("/run", content=iter(chunks) if is_chunked else b"".join(chunks))
    assert (response.status_code, response.json()["error"]["code"]) == (413, "too_large")


def test_headers_without_end_are_cut_off(gateway):
    with socket.create_connection(("127.0.0.1", gateway.http.base_url.port), 60) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nX: " + b"a" * 70_000)
        assert connection.recv(100).startswith(b"HTTP/1.1 400")


def test_every_route_needs_a_key_and_the_right_role(gateway):
    needs_role = {"submitter": "/run /stream /v1/tasks /v1/uploads /v1/sessions"}
    needs_role["admin"] = "/v1/keys /v1/secrets /v1/config /v1/policy /v1/audit /v1/backup"
    approver = gateway.http_as(gateway.new_key("just-approves", "approver"))
    body = {"name": "x", "roles": ["admin"], "token": "x", "value": "x", "tool": "x", "key": "ci"}
    body["policy"] = ""
    document = httpx2.get(f"{gateway.url}/openapi.json").json()
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            url = re.sub(r"\{\w+\}", "1", path)
            anonymous = httpx2.request(method, gateway.url + url).status_code
            assert anonymous == (200 if path in ("/healthz", "/readyz") else 401), path
            if path.startswith(tuple(" ".join(needs_role.values()).split())):
                name = re.search(r"schemas/(\w+)", json.dumps(operation.get("requestBody", "")))
                fields = document["components"]["schemas"][name[1]]["properties"] if name else {}
                sent = {field: value for field, value in body.items() if field in fields}
                assert approver.request(method, url, json=sent).status_code == 403, path
                if path.startswith(tuple(needs_role["admin"].split())):
                    assert gateway.http.request(method, url, json=sent).status_code == 403, path


def test_the_sockets_tokens_are_no_good_over_tcp(gateway):
    token = json.loads((gateway.data / "gateway.json").read_text())["tokens"]["owner"]
    headers = {"X-Forwarded-For": "local-socket"}
    assert gateway.http_as(token).get("/v1/keys", headers=headers).status_code == 401


@pytest.mark.parametrize(
    "headers", [{"Host": "rebound.test"}, {"Origin": "https://other.test"}, {"Origin": "null"}]
)
@pytest.mark.parametrize("path", ["/healthz", "/v1/status"])
def test_another_site_is_refused(gateway, path, headers):
    assert gateway.http.get(path, headers=headers).status_code == 403
    assert gateway.http.get(path, headers={"Origin": gateway.url}).status_code == 200


def test_a_forwarded_address_counts_just_from_a_trusted_proxy(gateway, start_gateway):
    behind = start_gateway(
        server__trusted_proxies="127.0.0.1", server__public_url="https://gw.test"
    )
    for server, host, address in [
        (gateway, "localhost", "127.0.0.1"),
        (behind, "gw.test", "192.0.2.7"),
    ]:
        headers = {"X-Forwarded-For": "192.0.2.7", "Host": host}
        server.http.post("/run", json=python("pass"), headers=headers).raise_for_status()
        assert server.records("call.decided")[-1]["actor"]["address"] == address


def test_off_loopback_it_takes_tls(home, start_gateway, tmp_path):
    refused = home.cli("serve", "--listen", "0.0.0.0:0")
    assert (refused.returncode, b"--tls-cert" in refused.stderr) == (125, True)
    authority, trust, pem = trustme.CA(), ssl.create_default_context(), tmp_path / "both.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    authority.configure_trust(trust)
    gateway = start_gateway("--tls-cert", pem, "--tls-key", pem)
    assert httpx2.get(f"{gateway.url}/healthz", verify=trust).url.scheme == "https"


def test_past_the_queue_a_key_gets_429_and_another_key_does_not(start_gateway):
    gateway = start_gateway(limits__concurrency_per_key=1, limits__queue_per_key=1)
    blocker = gateway.post_raw("/run", shell("sleep 600", timeouts={"tool_ms": 170_000}))
    eventually(lambda: gateway.status()["calls"]["running"])
    with ThreadPoolExecutor() as threads:
        queued = threads.submit(gateway.run, shell("true", timeouts={"total_ms": 2000}))
        eventually(lambda: gateway.status()["calls"]["waiting"])
        refused = gateway.http.post("/stream", json=shell("true"))
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
        assert gateway.cli("run", "sleep", "2").returncode == 0
        blocker.close()
        assert queued.result()["status"] == "completed"  # its wait did not count


def test_a_caller_that_stops_reading_costs_little_and_holds_nothing(start_gateway):
    gateway = start_gateway()
    before = gateway.memory_mb()
    with gateway.post_raw("/stream", shell("yes", timeouts={"tool_ms": 3000})):
        (record,) = eventually(lambda: gateway.records("call.finished"))
        assert record["status"] == "timeout"
        gateway.wait_until_gone(record["container"])
        assert gateway.peak_memory_mb() - before < 50


def test_a_blocked_log_pipe_stalls_nothing(home):
    command = [FUMEHOOD, "serve", "--listen", "127.0.0.1:0"]
    token = json.loads(home.cli("keys", "create", "k", "--role", "submitter", "--json").stdout)[
        "token"
    ]
    with subprocess.Popen(command, env=home.env, stderr=subprocess.PIPE, pipesize=4096) as server:
        url = next(line["url"] for line in map(json.loads, server.stderr) if "url" in line)
        with httpx2.Client(headers={"Authorization": f"Bearer {token}"}) as client:
            denied = calls(("python", {})) | {"tools": []}
            statuses = {client.post(f"{url}/run", json=denied).status_code for _ in range(200)}
        server.terminate()
        assert (statuses, server.wait(60)) == ({403}, 0)


def test_the_description_fits_what_is_sent_and_needs_no_other_site(gateway):
    document = gateway.http.get("/openapi.json").json()

    def check(path, media_type, value):
        schema = document["paths"][path]["post"]["responses"]["200"]["content"][media_type][
            "schema"
        ]
        Draft202012Validator(schema | {"components": document["components"]}).validate(value)

    for task in (shell("echo hi > f; cat f", artifacts=["f"]), shell("true") | {"tools": []}):
        check("/run", "application/json", gateway.http.post("/run", json=task).json())
        for event in gateway.sdk.stream(**task):
            check(
                "/stream", "text/event-stream", {"event": event.type, "data": event.data, "id": "1"}
            )
    for page in ("/docs", "/redoc"):
        links = re.findall(r'(?:src|href)="([^"]+)"', httpx2.get(gateway.url + page).text)
        assert links
        assert all(link[0] == "/" and httpx2.get(gateway.url + link).is_success for link in links)


def test_behind_nginx_with_gzip_the_first_event_arrives_at_once(gateway, nginx):
    task = shell("sleep 600", timeouts={"tool_ms": 170_000})
    headers = {"Accept-Encoding": "gzip"}
    with gateway.http.stream("POST", f"{nginx}/stream", json=task, headers=headers) as response:
        assert next(response.iter_lines()) == "event: tool_call"
        assert (
            gateway.http.get(f"/v1/tasks/{response.headers['X-Task-Id']}").json()["status"]
            == "running"
        )


@pytest.fixture
def nginx(gateway, tmp_path, needs):
    needs(shutil.which("nginx"), "nginx")
    port = free_port()
    folders = "".join(
        f"{n}_temp_path {n};" for n in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    )
    (tmp_path / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid pid; error_log stderr; events {{}}
        http {{ {folders} access_log off; gzip on; gzip_types *; gzip_proxied any;
            server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass {gateway.url}; }} }} }}""")
    with subprocess.Popen(["nginx", "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as server:
        eventually((tmp_path / "pid").exists)
        yield f"http://127.0.0.1:{port}"
        server.terminate()
