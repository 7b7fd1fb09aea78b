"""A throwaway cluster with the manifests' namespaces and role, and its admin's view of it."""

import json
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import docker

MANIFESTS = Path(__file__).parents[2] / "deploy/kubernetes"
NAMESPACE = "fumehood-sandboxes"
NODES = ("node1", "node2")

_SCRIPT = Path(__file__).with_name("cluster.sh")


class Cluster:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @property
    def env(self) -> dict[str, str]:
        """For a gateway, which has the manifests' role and no more."""
        file = self.folder / "gateway.kubeconfig"
        return {"KUBECONFIG": str(file), "FUMEHOOD_SANDBOX__ENGINE": "kubernetes"}

    def kubectl(self, *words: object, stdin: str = "") -> str:
        own = ["--kubeconfig", self.folder / "kubeconfig", "--cache-dir", self.folder / "cache"]
        command = list(map(str, ["kubectl", *own, *words]))
        return subprocess.check_output(command, input=stdin, text=True)

    def pods(self, label: str) -> list[dict[str, Any]]:
        listing = self.kubectl("get", "pods", "-n", NAMESPACE, "-l", label, "-o", "json")
        return list(json.loads(listing)["items"])

    def load(self, archive: Iterable[bytes]) -> None:
        """Gives each node the images in what `docker save` wrote."""
        with tempfile.NamedTemporaryFile(dir=self.folder) as file:
            file.writelines(archive)
            file.flush()
            command = ["-n", "k8s.io", "images", "import", file.name]
            imports = [
                subprocess.Popen(
                    ["ctr", "-a", self.folder / node / "containerd.sock", *command],
                    stdout=subprocess.DEVNULL,
                )
                for node in NODES
            ]
            if any([each.wait() for each in imports]):  # noqa: C419 - all are waited for
                raise RuntimeError("a node could not import an image")

    def install(self) -> None:
        self.kubectl("create", "namespace", "fumehood")
        self.kubectl("create", "serviceaccount", "fumehood", "-n", "fumehood")
        self.kubectl("apply", "-f", MANIFESTS / "sandboxes.yaml")
        config = json.loads(self.kubectl("config", "view", "-o", "json"))
        token = self.kubectl("create", "token", "fumehood", "-n", "fumehood", "--duration=24h")
        config["users"][0]["user"] = {"token": token.strip()}
        Path(self.env["KUBECONFIG"]).write_text(json.dumps(config))
        with docker.from_env().api as api:
            self.load(api.get_image("fumehood/default:latest"))
        self.kubectl("wait", "--for=create", "serviceaccount/default", "-n", NAMESPACE)


@contextmanager
def running_cluster() -> Iterator[Cluster]:
    """The default image has to be built already."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as parent:
        cluster = Cluster(Path(parent, "cluster"))
        try:
            subprocess.run([_SCRIPT, "up", cluster.folder], check=True)
            cluster.install()
            yield cluster
        finally:
            subprocess.run([_SCRIPT, "down", cluster.folder], check=True)
