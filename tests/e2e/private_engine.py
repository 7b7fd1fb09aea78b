import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import docker
import trustme
from docker.utils import kwargs_from_env

from tests.harness.gateway import Json, eventually, free_port

DOCKERD = shutil.which("dockerd", path=os.environ["PATH"] + ":/usr/sbin")

# An OCI runtime that ignores the process limit, as an engine without that controller does.
LAX_RUNTIME = """#!/bin/sh
for word; do
    [ "$last" = --bundle ] &&
        sed -i 's/"pids":{"limit":512}/"pids":{"limit":-1}/' "$word/config.json"
    last=$word
done
exec runc "$@"
"""


class PrivateEngine:
    """An engine that the tests may stop. With TLS, it is reached as a remote one is."""

    def __init__(self, root: Path, over_tls: bool) -> None:
        (root / "lax").write_text(LAX_RUNTIME)
        (root / "lax").chmod(0o755)
        runtimes: Json = {"lax": {"path": f"{root}/lax"}}
        if runsc := shutil.which("runsc"):
            runtimes["runsc"] = {"path": runsc, "runtimeArgs": ["--network=none"]}
        host = f"tcp://127.0.0.1:{free_port()}" if over_tls else f"unix://{root}/docker.sock"
        settings = {
            "hosts": [host],
            **{f"{name}-root": f"{root}/{name}" for name in ("data", "exec")},
            "pidfile": f"{root}/pid",
            "bridge": "none",
            **dict.fromkeys(["iptables", "ip-forward", "ip-masq"], False),
            "exec-opts": ["native.cgroupdriver=cgroupfs"],
            "cgroup-parent": "fumehood-test",
            "containerd-namespace": "fumehood-test",
            "runtimes": runtimes,
        }
        self.env = {"DOCKER_HOST": host}
        if over_tls:
            settings |= _certify(root)
            self.env |= {"DOCKER_TLS_VERIFY": "1", "DOCKER_CERT_PATH": str(root)}
        (root / "daemon.json").write_text(json.dumps(settings))
        self._command = [DOCKERD or "dockerd", "--config-file", f"{root}/daemon.json"]

    def start(self) -> docker.APIClient:
        self._process = subprocess.Popen(self._command, stderr=subprocess.DEVNULL)
        return eventually(self._connect)

    def stop(self) -> None:
        self._process.terminate()
        self._process.wait(60)

    def _connect(self) -> docker.APIClient | None:
        assert self._process.poll() is None
        options = kwargs_from_env(self.env)
        probe = docker.APIClient(**options, version="1.41")
        probe.trust_env = False
        try:
            api = docker.APIClient(
                **options, version=probe.version(api_version=False)["ApiVersion"]
            )
        except OSError:
            return None
        api.trust_env = False
        return api


@contextmanager
def running_engine(over_tls: bool) -> Iterator[PrivateEngine]:
    """With a copy of the usual engine's default image."""
    with tempfile.TemporaryDirectory(dir="/var/tmp", ignore_cleanup_errors=True) as root:
        engine = PrivateEngine(Path(root), over_tls)
        api = engine.start()
        try:
            with docker.from_env().api as usual:
                list(api.load_image(usual.get_image("fumehood/default:latest")) or ())
            yield engine
        finally:
            engine.stop()


def _certify(root: Path) -> Json:
    authority = trustme.CA()
    leaf = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(root / "ca.pem")
    leaf.cert_chain_pems[0].write_to_path(root / "cert.pem")
    leaf.private_key_pem.write_to_path(root / "key.pem")
    files = {"tlscacert": "ca", "tlscert": "cert", "tlskey": "key"}
    return {"tlsverify": True} | {name: f"{root}/{file}.pem" for name, file in files.items()}
