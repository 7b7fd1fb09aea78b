"""Crashes, restarts, and finding the engine."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import docker
import pytest

from fumehood_sdk import FumehoodError
from tests.e2e.private_engine import DOCKERD, running_engine
from tests.harness.gateway import eventually, python, shell

LONG = shell("echo begun; sleep 600", timeouts={"tool_ms": 170_000})


def begin(gateway, task=LONG):
    events = gateway.sdk.stream(**task)
    next(event for event in events if event.type == "tool_output")
    return events


def test_a_killed_gateway_leaves_nothing_running_and_closes_its_task(
    start_gateway, gateway, engine_api
):
    victim = start_gateway()
    events, bystander = begin(victim), begin(gateway)
    label = victim.containers()[0]["Labels"]
    victim.kill()
    with pytest.raises(FumehoodError):
        list(events)
    eventually(lambda: all(c["State"] == "created" for c in victim.containers()))
    never_started = engine_api.create_container("fumehood/default", "true", labels=label)["Id"]

    victim.start()
    (decided,), (finished,) = victim.records("call.decided"), victim.records("call.finished")
    assert (finished["status"], finished["actor"]) == ("error", decided["actor"])
    assert "outcome is unknown" in finished["reason"]
    assert victim.records("task.finished", task_id=decided["task_id"], error="interrupted")
    task = victim.http.get(f"/v1/tasks/{decided['task_id']}").json()
    assert (task["status"], task["error"]["code"]) == ("error", "interrupted")
    assert never_started not in [container["Id"] for container in victim.containers()]
    assert victim.cli("audit", "verify").returncode == 0
    assert gateway.status()["calls"]["running"] == 1
    bystander.close()


def test_a_task_whose_row_was_lost_with_the_power_is_still_closed(start_gateway):
    gateway = start_gateway()
    before = shutil.copytree(gateway.data / "store", gateway.root / "store-before")
    events = begin(gateway)
    gateway.kill()
    events.close()
    shutil.rmtree(gateway.data / "store")
    before.rename(gateway.data / "store")
    assert len(gateway.start().records("call.finished", status="error")) == 1


def test_a_stopped_gateway_finishes_its_calls_and_removes_its_containers(start_gateway):
    gateway = start_gateway()
    events = begin(gateway, shell("echo begun; sleep 1"))
    gateway.process.terminate()
    assert list(events)[-1].data["status"] == "completed"
    assert gateway.process.wait(60) == 0
    eventually(lambda: not gateway.containers())


def test_waiting_containers_that_die_are_replaced(start_gateway, engine_api):
    gateway = start_gateway()
    eventually(lambda: gateway.status()["pool"]["waiting"] == 2)
    for container in gateway.containers():
        engine_api.remove_container(container["Id"], force=True)
        gateway.wait_until_gone(container["Id"])
    assert gateway.result(python("print(1)"))["stdout"] == "1\n"
    eventually(lambda: gateway.status()["pool"]["waiting"] == 2)


def test_a_docker_context_is_used_and_an_error_names_the_endpoint(home, engine_api, tmp_path):
    endpoint = home.env.pop("DOCKER_HOST", None) or docker.ContextAPI.get_context().Host
    meta = tmp_path / "docker/contexts/meta" / sha256(b"ours").hexdigest() / "meta.json"
    meta.parent.mkdir(parents=True)
    (tmp_path / "docker/config.json").write_text('{"currentContext": "ours"}')
    home.env["DOCKER_CONFIG"] = str(tmp_path / "docker")

    def run_on(host):
        endpoints = {"docker": {"Host": host, "SkipTLSVerify": False}}
        meta.write_text(json.dumps({"Name": "ours", "Metadata": {}, "Endpoints": endpoints}))
        return home.cli("run", "echo", "hi")

    assert run_on(endpoint).stdout == b"hi\n"
    absent = f"unix://{tmp_path}/absent.sock"
    for result in (run_on(absent), home.cli("serve", "--listen", "127.0.0.1:0")):
        assert result.returncode == 125
        assert absent.encode() in result.stderr


def test_an_engine_that_drops_a_limit_is_refused_at_start(home, private_engine):
    result = home.cli(
        "serve",
        "--listen",
        "127.0.0.1:0",
        env=private_engine.env | {"FUMEHOOD_SANDBOX__RUNTIME": "lax"},
    )
    assert result.returncode == 125
    assert b"lack: a process limit" in result.stderr


def test_the_pool_recovers_from_an_engines_restart_and_reruns_nothing(
    start_gateway, private_engine
):
    gateway = start_gateway(env=private_engine.env)
    events = begin(gateway)
    with ThreadPoolExecutor() as threads:
        threads.submit(private_engine.stop)
        *_, result, _, error = events
    assert "outcome is unknown" in result.data["reason"]
    assert error.data["code"] == "engine_unavailable"
    assert "did not run" in gateway.result(python("pass"), 503)["reason"]
    eventually(lambda: gateway.http.get("/readyz").status_code == 503)
    private_engine.start()
    eventually(lambda: gateway.http.get("/readyz").status_code == 200)
    assert gateway.result(python("print(1)"))["stdout"] == "1\n"
    assert len(gateway.records("call.decided", tool="shell_command")) == 1


@pytest.fixture(scope="module")
def private_engine(engine_api, needs):
    needs(DOCKERD and os.geteuid() == 0, "root and dockerd, to start an engine")
    with running_engine(over_tls=True) as engine:
        yield engine
