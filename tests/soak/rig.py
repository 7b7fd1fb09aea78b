"""A gateway with an engine, two small disks, a model and a web server that are all its own."""

import json
import os
import subprocess
import tempfile
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.e2e.private_engine import DOCKERD, running_engine
from tests.harness import model_server, web
from tests.harness.gateway import Gateway, free_port

from .witness import MARK, Witness, code_for

CONCURRENCY = 4
QUEUE = 20

NEEDS = "root and dockerd, to start an engine and mount small disks"
CAN_RUN = bool(DOCKERD) and os.geteuid() == 0


class Model(model_server.ModelServer):
    """Calls `python` with the mark in its input, and then answers. Or it stalls halfway."""

    def __init__(self):
        super().__init__()
        self.stalls = threading.Event()

    def reply_to(self, request):
        last = request["messages"][-1]
        if self.stalls.is_set():
            return [model_server.delta(content="Let me"), 600]
        if last["role"] == "tool":
            return model_server.answer("done")
        return model_server.call("python", code=code_for(MARK.search(last["content"])[0]))


class Rig:
    def __init__(self, stack):
        folder = tempfile.TemporaryDirectory(dir="/var/tmp", ignore_cleanup_errors=True)
        self.root = root = Path(stack.enter_context(folder))
        self.store_disk = stack.enter_context(_disk(root / "data", 384))
        self.log_disk = stack.enter_context(_disk(root / "data/audit", 96))
        self.witness = stack.enter_context(Witness(root / "witness", self.log_disk))
        self.model = stack.enter_context(Model())
        env, tls = web.prepare(root)
        self.site = stack.enter_context(web.Web(tls))
        self._start_engine(stack)

        settings = {
            "sandbox__runtime": "witness",
            "sandbox__pool_max": 4,
            "limits__concurrency": CONCURRENCY,
            "limits__concurrency_per_key": CONCURRENCY,
            "limits__queue_per_key": QUEUE,
            "timeouts__tool_ms": 90_000,
            "model__provider": "openai",
            "model__name": "soak",
            "model__base_url": f"{self.model.url}/v1",
        }
        env |= {f"FUMEHOOD_{name.upper()}": str(value) for name, value in settings.items()}
        # A restart keeps the address, and nothing else on this machine is likely to take it.
        listen = "--listen", f"127.0.0.9:{free_port()}"
        self.gateway = Gateway(root, env | self.engine.env, *listen)
        self.complaints = ""
        """What each gateway so far wrote to its operational log."""
        self.gateway.start()
        stack.callback(self.gateway.kill)
        (self.gateway.data / "policy.cedar").write_text("permit (principal, action, resource);")
        self.tokens = {name: self.gateway.new_key(name, "submitter") for name in ("loud", "quiet")}
        self.signing_key = self.gateway.new_credential("signer", "submitter")

    def stop_gateway(self):
        self.gateway.stop()
        self.complaints += self.gateway.log.read_text()

    def containers(self):
        return self.api.containers(all=True)

    def _start_engine(self, stack):
        self.engine = stack.enter_context(running_engine(over_tls=True))
        path = Path(self.engine.env["DOCKER_CERT_PATH"], "daemon.json")
        settings = json.loads(path.read_text())
        settings["runtimes"]["witness"] = {"path": str(self.witness.runtime)}
        path.write_text(json.dumps(settings))
        self.engine.stop()
        self.api = self.engine.start()


@contextmanager
def open_rig():
    """The usual engine must have the default image."""
    with ExitStack() as stack:
        yield Rig(stack)


@contextmanager
def _disk(path, megabytes):
    path.mkdir()
    options = f"size={megabytes}m,mode=0700"
    subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", path], check=True)
    try:
        yield path
    finally:
        subprocess.run(["umount", "--lazy", path], check=True)
