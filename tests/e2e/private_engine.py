import json
import subprocess

import docker
import trustme

from tests.harness.gateway import eventually, free_port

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
    """An engine that the tests may stop. It is reached as a remote one is: by TCP, with TLS."""

    def __init__(self, root, dockerd):
        host = f"tcp://127.0.0.1:{free_port()}"
        authority = trustme.CA()
        leaf = authority.issue_cert("127.0.0.1")
        authority.cert_pem.write_to_path(root / "ca.pem")
        leaf.cert_chain_pems[0].write_to_path(root / "cert.pem")
        leaf.private_key_pem.write_to_path(root / "key.pem")
        (root / "lax").write_text(LAX_RUNTIME)
        (root / "lax").chmod(0o755)
        settings = {
            "hosts": [host],
            **{f"{name}-root": f"{root}/{name}" for name in ("data", "exec")},
            "pidfile": f"{root}/pid",
            "bridge": "none",
            **dict.fromkeys(["iptables", "ip-forward", "ip-masq"], False),
            "exec-opts": ["native.cgroupdriver=cgroupfs"],
            "cgroup-parent": "fumehood-test",
            "containerd-namespace": "fumehood-test",
            "runtimes": {"lax": {"path": f"{root}/lax"}},
            "tlsverify": True,
            **{
                f"tls{n}": f"{root}/{f}.pem"
                for n, f in [("cacert", "ca"), ("cert",) * 2, ("key",) * 2]
            },
        }
        (root / "daemon.json").write_text(json.dumps(settings))
        self.env = {"DOCKER_HOST": host, "DOCKER_TLS_VERIFY": "1", "DOCKER_CERT_PATH": str(root)}
        self._command = [dockerd, "--config-file", root / "daemon.json"]

    def start(self):
        self._process = subprocess.Popen(self._command, stderr=subprocess.DEVNULL)
        return eventually(self._connect)

    def stop(self):
        self._process.terminate()
        self._process.wait(60)

    def _connect(self):
        assert self._process.poll() is None
        options = docker.utils.kwargs_from_env(self.env)
        probe = docker.APIClient(**options, version="1.41")
        probe.trust_env = False
        try:
            api = docker.APIClient(**options, version=probe.version(False)["ApiVersion"])
        except OSError:
            return None
        api.trust_env = False
        return api
