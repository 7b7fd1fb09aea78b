"""Through a real Caddy, with deploy/Caddyfile as it is shipped."""

import json
import os
import shutil
import socket
import ssl
import subprocess
from contextlib import closing, suppress
from http.client import HTTPSConnection
from types import SimpleNamespace

import httpx2
import pytest
from websockets.sync.client import connect

from tests.deploy.paths import DEPLOY
from tests.harness.gateway import Gateway, eventually, free_port, shell

CLIENT = "127.0.0.2"  # Caddy calls the gateway from 127.0.0.1
FORGED = {"X-Forwarded-For": "127.0.0.3"}
SLOW = shell("echo begun; sleep 600", timeouts={"tool_ms": 170_000})


@pytest.fixture(scope="module")
def site(tmp_path_factory, needs):
    needs(shutil.which("caddy"), "Caddy")
    root, port = tmp_path_factory.mktemp("caddy"), free_port()
    host = f"localhost:{port}"  # a name for which Caddy asks no public authority
    settings = {
        "FUMEHOOD_SERVER__PUBLIC_URL": f"https://{host}",
        "FUMEHOOD_SERVER__TRUSTED_PROXIES": "127.0.0.1",
    }
    with Gateway(root, settings) as gateway, (root / "caddy.log").open("wb") as log:
        env = {
            "PATH": os.environ["PATH"],
            "HOME": str(root),
            "GATEWAY_HOST": host,
            "GATEWAY_BIND": "127.0.0.1",
            "GATEWAY_UPSTREAM": gateway.url.removeprefix("http://"),
        }
        command = ["caddy", "run", "--config", DEPLOY / "Caddyfile"]
        with subprocess.Popen(command, env=env, stderr=log) as caddy:
            try:
                authority = root / ".local/share/caddy/pki/authorities/local/root.crt"
                trust = eventually(lambda: trust_once_served(authority, port))
                transport = httpx2.HTTPTransport(verify=trust, local_address=CLIENT)
                headers = FORGED | {"Authorization": f"Bearer {gateway.token}"}
                with httpx2.Client(
                    base_url=f"https://{host}", headers=headers, transport=transport, timeout=120
                ) as http:
                    yield SimpleNamespace(
                        gateway=gateway, http=http, trust=trust, port=port, headers=headers
                    )
            finally:
                caddy.kill()


def trust_once_served(authority, port):
    with suppress(OSError):
        trust = ssl.create_default_context(cafile=authority)
        with socket.create_connection(("127.0.0.1", port)) as plain:
            trust.wrap_socket(plain, server_hostname="localhost").close()
        return trust


def addresses(gateway, task_id):
    return {record["actor"]["address"] for record in gateway.records(task_id=task_id)}


def status(gateway, task_id):
    return gateway.http.get(f"/v1/tasks/{task_id}").json()["status"]


def test_events_arrive_at_once_and_leaving_cancels_the_task(site):
    headers = {"Accept-Encoding": "gzip"}
    with site.http.stream("POST", "/stream", json=SLOW, headers=headers) as response:
        lines, task_id = response.iter_lines(), response.headers["X-Task-Id"]
        assert "event: tool_output" in lines
        assert status(site.gateway, task_id) == "running"
    eventually(lambda: status(site.gateway, task_id) == "cancelled")
    assert addresses(site.gateway, task_id) == {CLIENT}


def test_leaving_a_silent_run_cancels_its_task(site, session):
    def statuses():
        listed = site.gateway.http.get("/v1/tasks", params={"session_id": session})
        return [task["status"] for task in listed.json()["tasks"]]

    with closing(HTTPSConnection("localhost", site.port, context=site.trust)) as caller:
        caller.request("POST", "/run", json.dumps(SLOW | {"session_id": session}), site.headers)
        eventually(lambda: statuses() == ["running"])
    eventually(lambda: statuses() == ["cancelled"])


def test_a_task_runs_over_wss_with_the_true_address_on_record(site):
    plain = socket.create_connection(("127.0.0.1", site.port), source_address=(CLIENT, 0))
    url = f"wss://localhost:{site.port}/rpc"
    with connect(url, sock=plain, ssl=site.trust, additional_headers=site.headers) as rpc:
        params = shell("echo 猫", stream=True)
        rpc.send(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "task.submit", "params": params}))
        types = []
        while "id" not in (message := json.loads(rpc.recv(120))):
            types.append(message["params"]["type"])
    assert (types[0], types[-1]) == ("tool_call", "final")
    assert message["result"]["calls"][0]["stdout"] == "猫\n"
    assert addresses(site.gateway, message["result"]["task_id"]) == {CLIENT}
