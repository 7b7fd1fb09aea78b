"""What can be told of the Kubernetes engine with no cluster. `tests/cluster` has the rest."""

import pytest

from fumehood_sandbox import Profile
from fumehood_sandbox.engine import Image
from fumehood_sandbox.kubernetes import pod

DIGEST = "sha256:" + "ab" * 32


@pytest.mark.parametrize(
    ("name", "found", "asked", "pull"),
    [
        ("node:22", "node:22", "node:22", "IfNotPresent"),
        ("node:22", f"hub.test/library/node@{DIGEST}", f"node@{DIGEST}", "IfNotPresent"),
        ("r.test:5000/a", f"r.test:5000/a@{DIGEST}", f"r.test:5000/a@{DIGEST}", "IfNotPresent"),
        (f"a:1@{DIGEST}", f"hub.test/a@{DIGEST}", f"a@{DIGEST}", "IfNotPresent"),
        ("node:22", f"hub.test/import-node@{DIGEST}", "node:22", "IfNotPresent"),
        ("node:22", DIGEST, "node:22", "IfNotPresent"),
        ("fumehood/default", f"hub.test/fumehood/default@{DIGEST}", "fumehood/default", "Never"),
    ],
)
def test_a_pod_asks_for_the_digest_found_first_and_pulls_no_name_of_ours(name, found, asked, pull):
    placement = pod.Placement("name", 70_000, {}, "helper", None, ())
    command = ["python3", "-c", ""]
    manifest = pod.manifest(Image(found, ()), Profile(name, 64, 1), command, placement)
    (container,) = manifest["spec"]["containers"]
    assert (container["image"], container["imagePullPolicy"]) == (asked, pull)


@pytest.mark.parametrize("text", [None, "", "users: [{token: dummy-token"])
def test_a_bad_kubeconfig_is_named_and_not_quoted(home, tmp_path, text):
    file = tmp_path / "kubeconfig"
    if text is not None:
        file.write_text(text)
    env = {"KUBECONFIG": str(file), "FUMEHOOD_SANDBOX__ENGINE": "kubernetes"}
    result = home.cli("serve", "--listen", "127.0.0.1:0", env=env)
    assert (result.returncode, b"dummy-token" in result.stderr) == (125, False)
    assert f"no cluster can be found in {file}" in result.stderr.decode()
