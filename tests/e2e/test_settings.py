"""Settings that cannot work are refused, and the credentials in settings stay out of the logs."""

import json
import os
import shutil
import socket
from pathlib import Path

import pytest
import trustme

from fumehood_sdk import FumehoodError
from tests.harness.gateway import Gateway, eventually, shell

PASTED = "dummy_pasted_0123456789"
PLUGINS = Path(__file__).parents[2] / "examples/add/plugins"


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    with Gateway(tmp_path_factory.mktemp("settings")) as gateway:
        shutil.copytree(PLUGINS, gateway.data / "plugins", dirs_exist_ok=True)
        authority = trustme.CA()
        authority.cert_pem.write_to_path(gateway.root / "ca.pem")
        authority.private_key_pem.write_to_path(gateway.root / "key.pem")
        windows = b"\xef\xbb\xbf" + authority.cert_pem.bytes().replace(b"\n", b"\r\n")
        (gateway.root / "windows.pem").write_bytes(windows)
        os.mkfifo(gateway.root / "pipe")
        yield gateway
    assert "unexpected error" not in gateway.log.read_text()


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("model.provider", "ollama", "choose from anthropic, openai, scripted"),
        ("model.base_url", "http://127.0.0.1:9/v1/chat/completions", "leave out"),
        ("model.base_url", f"http://127.0.0.1:{PASTED}", "1 to 65535"),
        ("model.api_key_secret", PASTED, "secrets set NAME"),
        ("model.api_key_env", PASTED, "not its value"),
        ("model.api_key_env", "DUMMY0123456789ABCDEF", "not its value"),
        ("model.api_key_env", "FUMEHOOD_TOKEN", "own variables"),
        ("audit.collector_secret", f"Bearer {PASTED}", "secrets set NAME"),
        ("approvals.webhook_secret", PASTED, "secrets set NAME"),
        ("egress.upstream_proxy_secret", f"me:{PASTED}", "secrets set NAME"),
        ("tasks.default_tools", "python, shell_comand", "did you mean shell_command"),
        ("plugins.disabled", "ad", "did you mean add"),
        ("audit.ca_file", "ca.pem", "absolute path"),
        ("audit.ca_file", "{root}/missing.pem", "no such file"),
        ("egress.ca_file", "{root}/key.pem", "certificates in PEM"),
        ("egress.ca_file", "{root}/pipe", "no such file"),
        ("audit.syslog_url", "tcp://127.0.0.1:70000", "1 to 65535"),
        ("audit.collector_url", f"https://127.0.0.1:9/{PASTED}\n", "white space"),
        ("server.public_url", "https://localhost/gateway", "no path"),
        ("egress.upstream_proxy", "http://127.0.0.1:9/proxy.pac", "no path"),
        ("egress.headers.Content-Length", "1", "the proxy sets"),
        ("sandbox.images.node", "Node 22", "reference"),
        ("sandbox.helper_image", "", "reference"),
        ("sandbox.runtime", "/usr/bin/runsc", "such as runsc"),
        ("sandbox.namespace", "ours-", "ends with"),
        ("sandbox.memory_mb", "5000", "change limits.memory_mb first"),
        ("sandbox.cpus", "4.5", "change limits.cpus first"),
        ("sandbox.pool_min", "33", "change sandbox.pool_max first"),
        ("timeouts.tool_ms", "21600001", "change limits.timeout_ms first"),
        ("approvals.expiry_ms", "9" * 400, "thousand years"),
        ("limits.retention_days", "1e9", "thousand years"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(gateway, name, value, words):
    before = gateway.records("settings.changed")
    with pytest.raises(FumehoodError, match=f"{name}: .*{words}") as refusal:
        gateway.configure(**{name: value.format(root=gateway.root)})
    assert "dummy" not in str(refusal.value).lower()
    assert gateway.records("settings.changed") == before


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("model.api_key_env", "OPENAI_API_KEY"),
        ("model.api_key_env", "PATH"),
        ("tasks.default_tools", "python, add"),
        ("audit.ca_file", "{root}/windows.pem"),
        ("sandbox.images.a", "localhost:5000/team/my_app:1.2-rc@sha256:" + "0" * 64),
        ("sandbox.pool_max", "0"),
        ("limits.memory_mb", "512"),
    ],
)
def test_a_setting_that_can_work_is_taken(gateway, name, value):
    gateway.configure(**{name: value.format(root=gateway.root)})
    assert name.split(".")[0] in gateway.records("settings.changed")[-1]["settings"]
    gateway.configure(**{name: None})


def test_a_limit_cannot_go_below_a_default_that_was_chosen(gateway):
    gateway.configure(sandbox__memory_mb=2048)
    with pytest.raises(FumehoodError, match=r"change sandbox\.memory_mb first"):
        gateway.configure(limits__memory_mb=2000)
    gateway.configure(sandbox__memory_mb=None)


def test_a_script_must_be_where_the_gateway_will_look(gateway):
    (gateway.root / "turns.json").touch()
    gateway.configure(model__provider="scripted")
    refused = gateway.cli("config", "set", "model.name", "turns.json")
    gateway.configure(model__provider=None)
    assert (refused.returncode, b"no such file" in refused.stderr) == (125, True)


def test_a_file_with_bad_values_starts_can_be_changed_and_leaks_nothing(start_gateway, home):
    home.cli("secrets", "set", "STORED", stdin=b"dummy_stored_0123456789").check_returncode()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        origin = f"https://127.0.0.1:{closed.getsockname()[1]}"
        (home.data / "fumehood.toml").write_text(f"""
            model.provider = "nonesuch"
            model.api_key_env = "{PASTED}"
            model.system_prompt = "Use dummy_stored_0123456789"
            tasks.default_tools = ["nonesuch"]
            plugins.disabled = ["gone"]
            sandbox.memory_mb = 9000
            audit.collector_url = "{origin}/{PASTED}"
            audit.collector_secret = "{PASTED}"
            egress.ca_file = "missing.pem"
            egress.headers.X-Key = "{PASTED}"
            egress.upstream_proxy_secret = "me:{PASTED}"
        """)
        gateway = start_gateway(
            root=home.root, approvals__webhook_secret=PASTED, model__name="caf\udce9"
        )
        gateway.configure(approvals__webhook_url=f"{origin}/{PASTED}#{PASTED}")
        gateway.configure(limits__memory_mb=5000, timeouts__tool_ms=9000, plugins__disabled="gone")
        with gateway.policy("@approval permit (principal, action, resource);"):
            task = gateway.http.post("/v1/tasks", json=shell("true")).json()["task_id"]
            eventually(lambda: "approvals.webhook_secret names" in gateway.log.read_text())
            gateway.http.post(f"/v1/tasks/{task}/cancel")
        eventually(lambda: gateway.status()["forwarding"][0]["failure"])
        seen = [gateway.status(), gateway.records(), gateway.run({"input": "Go"}, 503)]
        assert "dummy" not in json.dumps(seen) + gateway.log.read_text()
        assert gateway.status()["forwarding"][0]["url"] == origin
        assert gateway.records("settings.changed", setting="approvals.webhook_url", value=origin)
        gateway.stop()
