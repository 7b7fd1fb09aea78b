"""A gateway in a process of its own, driven as its users drive it."""

import json
import os
import socket
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Self, TypeVar

import docker
import httpx2
import psutil

from fumehood.gateway import container_owner
from fumehood_sdk import AgentClient
from fumehood_sdk.events import Event, EventParser

Json = dict[str, Any]
T = TypeVar("T")

FUMEHOOD = str(Path(sys.executable).with_name("fumehood"))


def eventually(condition: Callable[[], T | None], seconds: float = 60) -> T:
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def parse(chunks: Iterable[bytes]) -> Iterator[Event]:
    """Server-sent events."""
    parser = EventParser()
    return (event for chunk in chunks for event in parser.feed(chunk))


def calls(*pairs: tuple[str, Json], **fields: Any) -> Json:
    listed = [{"name": name, "arguments": arguments} for name, arguments in pairs]
    return {"calls": listed, "tools": sorted({name for name, _ in pairs}), **fields}


def shell(*commands: str, **fields: Any) -> Json:
    return calls(*(("shell_command", {"command": command}) for command in commands), **fields)


def python(code: str, **fields: Any) -> Json:
    return calls(("python", {"code": code}), **fields)


class Home:
    """A user's data and config directories, and their command line."""

    def __init__(self, root: Path, env: Mapping[str, str] | None = None) -> None:
        self.root = root
        self.data = root / "data"
        self.env = {name: value for name, value in os.environ.items() if "FUMEHOOD_" not in name}
        self.env |= {
            "FUMEHOOD_DATA_DIR": str(self.data),
            "XDG_CONFIG_HOME": str(root / "config"),
            "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
            **(env or {}),
        }

    def cli(
        self, *words: object, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(
            [FUMEHOOD, *map(str, words)],
            input=stdin,
            capture_output=True,
            env=self.env | dict(env or {}),
            cwd=self.root,
        )

    def records(self, event: str | None = None, **fields: object) -> list[Json]:
        wanted = fields | ({"event": event} if event else {})
        segments = sorted((self.data / "audit").glob("*.jsonl"))
        lines = [line for path in segments for line in path.read_bytes().split(b"\n")[:-1]]
        return [r for r in map(json.loads, lines) if all(r.get(k) == v for k, v in wanted.items())]


class Gateway(Home):
    """`fumehood serve`, with a submitter key called `ci`."""

    program: tuple[str, ...] = (FUMEHOOD,)

    def __init__(self, root: Path, env: Mapping[str, str] | None = None, *flags: str) -> None:
        super().__init__(root, env)
        self.token = ""
        self.log = root / "serve.log"
        self._flags = flags

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> Self:
        with self.log.open("wb") as log:
            listen = () if "--listen" in self._flags else ("--listen", "127.0.0.1:0")
            command = [*self.program, "serve", *listen, *self._flags]
            self.process = subprocess.Popen(command, env=self.env, stderr=log, cwd=self.root)
        self.url = eventually(self._url, 280)
        address = json.loads((self.data / "gateway.json").read_bytes())
        self.owner = AgentClient(
            "http://localhost", address["tokens"]["owner"], socket_path=address["socket"]
        )
        self.token = self.token or self.new_key("ci", "submitter")
        self.http = self.http_as(self.token)
        self.sdk = AgentClient(self.url, self.token, retries=0)
        return self

    def stop(self) -> None:
        for client in (self.http, self.owner, self.sdk):
            client.close()
        self.process.terminate()
        self.process.wait(60)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def http_as(self, token: str) -> httpx2.Client:
        headers = {"Authorization": f"Bearer {token}"}
        return httpx2.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)

    def new_key(self, name: str, *roles: str) -> str:
        return str(self.new_credential(name, *roles)["token"])

    def new_credential(self, name: str, *roles: str) -> Json:
        return self.owner.request("POST", "/v1/keys", {"name": name, "roles": roles})

    @property
    def rpc_url(self) -> str:
        return f"{self.url.replace('http', 'ws', 1)}/rpc"

    def configure(self, **settings: object) -> None:
        for name, value in settings.items():
            body = {"value": None if value is None else str(value)}
            self.owner.request("PUT", f"/v1/config/{name.replace('__', '.')}", body)

    def allow(self, tool: str, **more: str) -> None:
        self.owner.request("POST", "/v1/policy/allow", {"key": "ci", "tool": tool, **more})

    @contextmanager
    def policy(self, text: str) -> Iterator[None]:
        path = self.data / "policy.cedar"
        before = path.read_bytes()
        path.write_text(text)
        try:
            yield
        finally:
            path.write_bytes(before)

    def run(self, task: Json, status: int = 200) -> Json:
        response = self.http.post("/run", json=task)
        assert response.status_code == status, response.text[:2000]
        return dict(response.json())

    def result(self, task: Json, status: int = 200) -> Json:
        """Of the task's last call."""
        return dict(self.run(task, status)["calls"][-1])

    def status(self) -> Json:
        return self.owner.request("GET", "/v1/status")

    def memory_mb(self) -> float:
        return psutil.Process(self.process.pid).memory_info().rss / 2**20

    def peak_memory_mb(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024

    def containers(self) -> list[Json]:
        """This gateway's, in any state."""
        key = self.records("log.created")[0]["verifier_key"]
        label = f"fumehood.gateway={container_owner(key, self.data)}"
        with docker.from_env().api as api:
            return list(api.containers(all=True, filters={"label": label}))

    def wait_until_gone(self, container_id: str) -> None:
        eventually(lambda: container_id not in [found["Id"] for found in self.containers()])

    def processes(self, container_id: str) -> list[list[str]]:
        with docker.from_env().api as api, suppress(docker.errors.APIError):
            return list(api.top(container_id)["Processes"])
        return []

    def stored(self, digest: str) -> bytes:
        uri = f"{(self.data / 'store/store.sqlite').as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True)) as sql:
            query = "SELECT data FROM contents WHERE digest = ?"
            return bytes(sql.execute(query, [digest]).fetchone()[0])

    def post_raw(self, path: str, task: Json) -> socket.socket:
        """Sends a request, and reads nothing."""
        connection = socket.create_connection(("127.0.0.1", self.http.base_url.port or 0))
        connection.sendall(self.raw_request(path, task))
        return connection

    def raw_request(self, path: str, task: Json) -> bytes:
        body = json.dumps(task)
        return (
            f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {self.token}\r\n"
            f"Content-Length: {len(body)}\r\n\r\n{body}"
        ).encode()

    def _url(self) -> str | None:
        text = self.log.read_text()
        assert self.process.poll() is None, text
        lines = [line for line in text.split("\n")[:-1] if '"listening"' in line]
        return str(json.loads(lines[0])["url"]) if lines else None
