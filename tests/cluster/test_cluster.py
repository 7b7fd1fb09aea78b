"""What a cluster adds: its manifests, its ways of loosening a pod, and its faults."""

import json
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from fumehood_sandbox import Launcher, Profile, ProfileError
from fumehood_sandbox.engine import Image
from fumehood_sandbox.kubernetes import KubernetesEngine, pod
from tests.cluster.cluster import MANIFESTS, NAMESPACE, NODES
from tests.e2e.test_engines import begin
from tests.harness.engines import CLUSTER
from tests.harness.gateway import eventually, shell

PROFILE = Profile("fumehood/default", 128, 0.5)


def waiting(gateway, count):
    eventually(lambda: gateway.status()["pool"]["waiting"] >= count, 120)


def failure(events):
    *_, result, _, error = events
    assert error.data["code"] == "engine_unavailable"
    assert "outcome is unknown" in result.data["reason"]
    return result.data["reason"]


def hold(gateway):
    """Begins a call that goes on, and finds its pod by its user."""
    events = gateway.sdk.stream(**shell("id -u; sleep 600", timeouts={"tool_ms": 170_000}))
    user = int(next(event for event in events if event.type == "tool_output").output)
    (found,) = (
        p for p in gateway.containers() if sandbox(p)["securityContext"]["runAsUser"] == user
    )
    return events, found


def sandbox(manifest):
    return manifest["spec"]["containers"][0]


def trial_pod():
    placement = pod.Placement("trial", 70_000, {"trial": "yes"}, PROFILE.image, None, ())
    image, command = Image(PROFILE.image, ()), ["python3", "-c", ""]
    return pod.manifest(image, PROFILE, command, placement) | {"apiVersion": "v1", "kind": "Pod"}


def cgroup(controller, node=""):
    lines = (CLUSTER.folder / "cgroups").read_text().splitlines()
    return Path(dict(map(str.split, lines))[f"/sys/fs/cgroup/{controller}"], node)


@contextmanager
def lost(node):
    state = cgroup("freezer", node) / "freezer.state"
    state.write_text("FROZEN")
    try:
        eventually(lambda: state.read_text() == "FROZEN\n")
        yield
    finally:
        state.write_text("THAWED")


def test_a_pod_has_no_token_and_no_service_variables(gateway):
    result = gateway.result(shell("env; cat /proc/$$/environ; ls /var/run/secrets"))
    assert ("KUBERNETES" in result["stdout"], "No such file" in result["stderr"]) == (False, True)


def test_output_does_not_reach_the_nodes_log(gateway):
    events, found = hold(gateway)
    (log,) = CLUSTER.folder.glob(f"node*/log/pods/*_{found['Id']}_*/sandbox/*.log")
    assert log.read_text() == ""
    events.close()


def test_each_pod_has_a_user_of_its_own_with_512_processes(gateway):
    command = "id -u; ulimit -u 513 || exec sh -c 'while :; do sleep 600 & done'"
    results = [gateway.result(shell(c, timeouts={"tool_ms": 170_000})) for c in (command, "id -u")]
    assert "512 processes" in results[0]["reason"]
    assert len({result["stdout"] for result in results} - {"65534\n"}) == 2


def test_the_role_and_the_admission_policy_allow_nothing_else():
    account = ["--as", "system:serviceaccount:fumehood:fumehood"]
    for verb, kind, namespace in [("get", "secrets", NAMESPACE), ("create", "pods", "default")]:
        with pytest.raises(subprocess.CalledProcessError) as refusal:
            CLUSTER.kubectl("auth", "can-i", verb, kind, "-n", namespace, *account)
        assert refusal.value.output == "no\n"

    def is_admitted(change):
        change(manifest := trial_pod())
        text = json.dumps(manifest)
        try:
            CLUSTER.kubectl("create", "--dry-run=server", "-f-", "-n", NAMESPACE, stdin=text)
        except subprocess.CalledProcessError:
            return False
        return True

    changes = [
        lambda m: None,
        lambda m: m["spec"].update(hostPID=True),
        lambda m: m["spec"].update(automountServiceAccountToken=True),
        lambda m: m["spec"]["volumes"].append({"name": "node", "hostPath": {"path": "/tmp"}}),
        lambda m: sandbox(m)["securityContext"]["capabilities"].update(add=["NET_ADMIN"]),
        lambda m: sandbox(m)["securityContext"].update(seccompProfile={"type": "Unconfined"}),
    ]
    assert list(map(is_admitted, changes)) == [True, False, False, False, False, False]


def test_the_cluster_accepts_the_manifests():
    options = ["--dry-run=server", "--server-side", "--force-conflicts", "--warnings-as-errors"]
    assert "statefulset.apps/fumehood" in CLUSTER.kubectl("apply", "-k", MANIFESTS, *options)
    assert "gvisor" in CLUSTER.kubectl("apply", "-f", MANIFESTS / "gvisor.yaml", *options)


def keep_the_interface(manifest):
    manifest["spec"]["initContainers"][0]["securityContext"]["capabilities"]["add"] = ["CHOWN"]


def drop_the_limits(manifest):
    for container in (sandbox(manifest), *manifest["spec"]["initContainers"]):
        del container["resources"]


@pytest.fixture
async def launch(monkeypatch):
    """As the admin, and in a namespace with no admission policy."""
    monkeypatch.setenv("KUBECONFIG", str(CLUSTER.folder / "kubeconfig"))
    engine, strict = KubernetesEngine(uuid.uuid4().hex, "default"), pod.manifest

    async def launch(*changes):
        def loose(*arguments):
            manifest = strict(*arguments)
            for change in changes:
                change(manifest)
            return manifest

        monkeypatch.setattr(pod, "manifest", loose)
        return await Launcher(engine).launch(PROFILE, print)

    yield launch
    await engine.remove_leftovers()
    await engine.close()


@pytest.mark.anyio
async def test_a_looser_pod_is_refused_and_removed(launch):
    with pytest.raises(ProfileError) as refusal:
        await launch(
            keep_the_interface,
            drop_the_limits,
            lambda m: m["spec"].update(automountServiceAccountToken=True, securityContext={}),
        )
    lacks = "no network but loopback, a seccomp filter, no service-account token, a memory limit"
    assert f"lack: {lacks}," in str(refusal.value)
    assert "a CPU limit" in str(refusal.value)
    assert not CLUSTER.kubectl("get", "pods", "-n", "default", "-o", "name")


def test_a_runtime_class_is_used_and_a_missing_one_is_refused_at_start(home, start_gateway):
    env = CLUSTER.env | {"FUMEHOOD_SANDBOX__RUNTIME": "ours"}
    result = home.cli("serve", "--listen", "127.0.0.1:0", env=env)
    assert (result.returncode, b'RuntimeClass "ours" not found' in result.stderr) == (125, True)
    ours = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "ours"}}
    CLUSTER.kubectl("create", "-f-", stdin=json.dumps(ours | {"handler": "runc"}))
    gateway = start_gateway(env=env, sandbox__pool_min=1)
    assert {found["spec"]["runtimeClassName"] for found in gateway.containers()} == {"ours"}
    CLUSTER.kubectl("delete", "runtimeclass", "ours")


def test_pods_end_when_their_gateway_is_killed_and_the_next_start_removes_them(start_gateway):
    gateway = start_gateway(sandbox__pool_min=1)
    events = begin(gateway)
    waiting(gateway, 1)
    gateway.kill()
    events.close()
    phases = {"Succeeded", "Failed"}
    eventually(lambda: all(p["status"]["phase"] in phases for p in gateway.containers()), 120)
    ended = {found["Id"] for found in gateway.containers()}
    assert len(ended) >= 2
    assert not ended & {found["Id"] for found in gateway.start().containers()}


def test_a_pod_ends_if_its_gateway_never_comes(monkeypatch):
    monkeypatch.setattr(pod, "_PATIENCE_SECONDS", 1)
    CLUSTER.kubectl("create", "-f-", "-n", NAMESPACE, stdin=json.dumps(trial_pod()))
    eventually(lambda: CLUSTER.pods("trial")[0]["status"]["phase"] == "Failed", 120)
    assert "TimeoutError" in CLUSTER.kubectl("logs", "trial", "-n", NAMESPACE, "-c", "sandbox")
    CLUSTER.kubectl("delete", "pod", "trial", "-n", NAMESPACE)


def test_an_eviction_fails_that_pods_call_alone(gateway):
    (victim, found), (bystander, _) = hold(gateway), hold(gateway)
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": found["Id"]}}
    path = f"/api/v1/namespaces/{NAMESPACE}/pods/{found['Id']}/eviction"
    CLUSTER.kubectl("create", "--raw", path, "-f-", stdin=json.dumps(eviction))
    assert "the container ended unexpectedly" in failure(victim)
    assert gateway.result(shell("echo fine"))["stdout"] == "fine\n"
    assert gateway.status()["calls"]["running"] == 1
    bystander.close()


def test_the_pool_recovers_from_the_api_servers_restart(gateway):
    events, _ = hold(gateway)
    members = map(int, (cgroup("pids") / "cgroup.procs").read_text().split())
    (server,) = (p for p in map(psutil.Process, members) if p.name() == "kube-apiserver")
    server.kill()
    failure(events)
    eventually(lambda: gateway.http.get("/readyz").status_code == 503)
    eventually(lambda: gateway.http.get("/readyz").status_code == 200, 180)
    waiting(gateway, 1)
    assert gateway.result(shell("echo fine"))["stdout"] == "fine\n"


def test_calls_spread_over_the_nodes_and_a_lost_one_fails_its_own_alone(start_gateway):
    gateway, unaware = start_gateway(sandbox__pool_max=0), start_gateway(sandbox__pool_max=0)
    held, spare = {}, []
    while len(held) < len(NODES):
        events, found = hold(gateway)
        if held.setdefault(found["spec"]["nodeName"], events) is not events:
            spare.append(events)
    for events in spare:
        events.close()
    with lost("node2"), ThreadPoolExecutor(4) as threads:
        # Pods go on being given to it, and each has to be tried elsewhere.
        burst = threads.map(lambda _: unaware.run(shell("true"))["status"], range(4))
        assert "its node or the API server stopped answering" in failure(held["node2"])
        assert gateway.run(shell("true"))["status"] == "completed"
        assert list(burst) == ["completed"] * 4
        assert gateway.status()["calls"]["running"] == 1
    held["node1"].close()
