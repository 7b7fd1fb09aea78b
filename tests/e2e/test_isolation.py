"""Tool code runs only in a container, and a container never serves two tasks."""

import json
import shutil
import socket
import uuid
from pathlib import Path

import pytest

from tests.harness.engines import CLUSTER, IS_GVISOR, offer
from tests.harness.gateway import calls, python, shell


def test_there_is_no_network(gateway):
    with socket.create_server(("127.0.0.1", 0)) as ours:
        code = f"""
import socket
routes = open("/proc/net/route").readlines()[1:]
print(socket.socket().connect_ex({ours.getsockname()}) != 0, routes)
"""
        assert gateway.result(python(code))["stdout"] == "True []\n"


def test_the_root_is_read_only_and_the_user_has_no_privileges(gateway):
    command = "id -un; id -G; grep CapEff /proc/self/status; setpriv -d | grep no_new; >/var/tmp/x"
    result = gateway.result(shell(command))
    assert result["stdout"].split() == [
        "nobody",
        "65534",
        "CapEff:",
        "0" * 16,
        "no_new_privs:",
        "1",
    ]
    assert "Read-only file system" in result["stderr"]


def test_each_call_has_a_new_container_and_just_the_workspace_and_home_carry_over(gateway):
    look = "find /workspace ~ /tmp /dev/shm -name mark"
    first = gateway.run(shell("touch mark ~/mark /tmp/mark /dev/shm/mark", look))
    second = gateway.run(shell(look))
    assert first["calls"][1]["stdout"] == "/workspace/mark\n/home/sandbox/mark\n"
    assert second["calls"][0]["stdout"] == ""
    containers = [record["container"] for record in gateway.records("call.finished")[-3:]]
    assert len(set(containers)) == 3
    for container in containers:
        gateway.wait_until_gone(container)


@pytest.mark.skipif(IS_GVISOR, reason="gVisor does not shield PID 1")
def test_tool_code_cannot_reach_the_runner(gateway):
    command = """for s in KILL TERM INT STOP CHLD; do kill -$s 1; done
        for f in fd/0 fd/1 mem environ; do (: < /proc/1/$f) 2>/dev/null && echo opened $f; done
        echo survived"""
    assert gateway.result(shell(command))["stdout"] == "survived\n"


@pytest.mark.skipif(not IS_GVISOR, reason="Linux ignores the signal")
def test_under_gvisor_tool_code_can_end_its_own_call_and_no_other(gateway):
    assert "outcome is unknown" in gateway.result(shell("kill -9 1; sleep 9"), 503)["reason"]
    assert gateway.result(shell("echo fine"))["stdout"] == "fine\n"


def test_nothing_of_the_gateway_is_in_a_container(start_gateway, tmp_path, engine_api):
    proxies = {"default": {"httpProxy": "http://user:dummy-password@127.0.0.1:1"}}
    (tmp_path / "config.json").write_text(json.dumps({"proxies": proxies}))
    env = {"DOCKER_CONFIG": str(tmp_path), "FUMEHOOD_MASTER_KEY": "ab" * 32, "A": "dummy-variable"}
    gateway = start_gateway(env=env)
    gateway.cli("secrets", "set", "TOKEN", stdin=b"dummy-secret-value").check_returncode()
    inspected = gateway.containers()[-1]
    if not CLUSTER:
        inspected = engine_api.inspect_container(inspected["Id"])
        mounts = [(each["Type"], each["Destination"], each["RW"]) for each in inspected["Mounts"]]
        assert mounts == [("volume", "/etc", False)]
        assert inspected["HostConfig"]["LogConfig"]["Type"] == "none"
    seen = json.dumps(inspected) + gateway.result(shell("env"))["stdout"]
    assert "dummy-" not in seen
    assert "abab" * 16 not in seen


def test_an_image_cannot_loosen_the_profile(start_gateway, engine_api):
    base = engine_api.create_container("fumehood/default", "true")
    changes = [
        "USER root",
        "VOLUME /var/tmp",
        "VOLUME /workspace",
        "VOLUME /etc/new",
        'ENTRYPOINT ["false"]',
    ]
    changes += ["HEALTHCHECK --interval=1s CMD true", "WORKDIR /", "ENV PYTHONPATH=/workspace"]
    name = f"fumehood/test-{uuid.uuid4().hex}:latest"
    image = engine_api.commit(base, name, changes=changes)["Id"]
    engine_api.remove_container(base)
    offer(engine_api, name)
    gateway = start_gateway(sandbox__images__default=name, sandbox__pool_max=0)
    files = {"hashlib.py": "raise SystemExit('the runner imported from the workspace')"}
    result = gateway.result(
        shell("id -un; pwd; grep -c ^127.0.0.1 /etc/hosts; touch ok /var/tmp/x", files=files)
    )
    shutil.copytree(
        Path(__file__).parents[2] / "examples/add/plugins",
        gateway.data / "plugins",
        dirs_exist_ok=True,
    )
    gateway.allow("add")
    plugin = gateway.result(
        calls(("add", {"a": 1, "b": 2}), files={"json.py": "raise SystemExit(9)"})
    )
    gateway.stop()
    engine_api.remove_image(image, force=True)
    assert result["stdout"] == "nobody\n/workspace\n2\n"
    assert "Read-only file system" in result["stderr"]
    assert plugin["result"] == "3"
    assert gateway.records("call.finished")[0]["image"] == image


@pytest.mark.parametrize(
    "sandbox",
    [
        {"mode": "host"},
        {"read_only_root": False},
        {"network_policy": "bridge"},
        {"privileged": True},
        {"image": "fumehood/default"},
        {"memory_mb": 10**6},
        {"cpus": 1000},
    ],
)
def test_a_task_cannot_loosen_it_either(gateway, sandbox):
    error = gateway.run(shell("true", sandbox=sandbox), 422)["error"]
    assert error["message"].startswith(f"sandbox.{next(iter(sandbox))}")


class TestTaskScope:
    @pytest.fixture
    def run(self, gateway):
        with gateway.policy("permit (principal, action, resource);"):
            yield lambda *commands, **sandbox: gateway.run(
                shell(*commands, sandbox={"scope": "task", **sandbox})
            )

    def test_the_starter_policy_denies_it(self, gateway):
        error = gateway.run(shell("true", sandbox={"scope": "task"}), 403)["error"]
        assert error["message"].endswith("--scope task")

    def test_calls_share_a_container_but_no_process_and_tasks_share_nothing(self, gateway, run):
        look = "ls /tmp; cat /proc/[0-9]*/comm | grep -c sleep || true"
        body = run("touch /tmp/mark; setsid sleep 600 & sleep 0.2; " + look, look)
        assert [call["stdout"] for call in body["calls"]] == ["mark\n1\n", "mark\n0\n"]
        assert len(gateway.records("call.decided", task_id=body["task_id"])) == 2
        assert run(look)["calls"][0]["stdout"] == "0\n"

    def test_each_call_has_its_own_changes(self, run):
        body = run(
            "echo 1 > a; echo 1 > b", "cat a b", "echo 2 > a", "chmod 0 b; mkdir -m 0 c", "rm b"
        )
        assert [[change["path"] for change in call["changes"]] for call in body["calls"]] == [
            ["a", "b"],
            [],
            ["a"],
            ["b", "c"],
            ["b"],
        ]

    def test_a_read_only_workspace_keeps_nothing_here_too(self, run):
        assert run("touch a", "ls", read_only_workspace=True)["calls"][1]["stdout"] == ""
