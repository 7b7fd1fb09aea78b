"""Each way of using the gateway, and what it acknowledged to those who did."""

import io
import json
import random
import tarfile
import time
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256

import httpx2
from websockets import WebSocketException
from websockets.sync.client import connect

from fumehood_sdk import AgentClient, FumehoodError
from tests.harness.gateway import calls, parse, python

from .witness import code_for, new_mark

LARGE_FILE = 1_200_000

_FILES_PER_SESSION = 20
_PATIENCE_SECONDS = 120


@dataclass
class Acknowledged:
    receipts: list = field(default_factory=list)
    ok: set = field(default_factory=set)
    """The marks of calls that were said to have run."""
    files: dict = field(default_factory=lambda: defaultdict(dict))
    """By session and path, the SHA-256."""
    outcomes: Counter = field(default_factory=Counter)
    """By way and outcome."""


def marked(mark, then="", **fields):
    return python(code_for(mark, then), **fields)


def ending_of(chunks):
    """The last event of a stream, in the shape of an answer from `/run`."""
    for event in parse(chunks):
        if event.type in ("final", "error"):
            return event.data | ({"error": event.data} if event.type == "error" else {})
    return {"status": "cut"}


class Caller:
    """Each way takes a new mark, and returns the gateway's last word."""

    def __init__(self, rig, acknowledged, seed, token=None):
        self.random = random.Random(seed)
        self.http = rig.gateway.http_as(token or rig.gateway.token)
        self._rig = rig
        self._acknowledged = acknowledged
        self._session = None

    def use(self, way, mark=None, **options):
        """Returns the outcome: a task's status, an error's code, `cut` or `hung`."""
        mark = mark or new_mark(way.__name__)
        try:
            body = way(self, mark, **options)
        except (httpx2.TimeoutException, TimeoutError):
            body = {"status": "hung"}
        except (httpx2.TransportError, WebSocketException, ConnectionError):
            body = {"status": "cut"}
        outcome = body["error"]["code"] if "error" in body else body["status"]
        if body.get("receipt"):
            self._acknowledged.receipts.append(body["receipt"])
        if outcome == "completed":
            self._acknowledged.ok.add(mark)
        self._acknowledged.outcomes[way.__name__, outcome] += 1
        return outcome

    def run(self, mark):
        return self._run(marked(mark, f"time.sleep({self.random.choice([0, 0, 0.3])})"))

    def stream(self, mark):
        task = marked(mark, "for _ in range(200): print('x' * 999)")
        with self.http.stream("POST", "/stream", json=task) as response:
            if not response.is_success:
                return json.loads(response.read())
            return ending_of(response.iter_bytes())

    def repeated(self, mark, seconds=0.3):
        """Asks again under one Idempotency-Key until it has an answer, and then once more."""
        task, deadline = (
            marked(mark, f"time.sleep({seconds})"),
            time.monotonic() + _PATIENCE_SECONDS,
        )
        while time.monotonic() < deadline:
            with suppress(httpx2.NetworkError, httpx2.RemoteProtocolError):
                self._run(task, {"Idempotency-Key": mark})
                return self._run(task, {"Idempotency-Key": mark})
            time.sleep(0.2)
        return {"status": "hung"}

    def detached(self, mark):
        started = self.http.post("/v1/tasks", json=marked(mark)).json()
        if "error" in started:
            return started
        response = self.http.get(f"/v1/tasks/{started['task_id']}/events")
        return ending_of([response.content]) if response.is_success else response.json()

    def rpc(self, mark):
        params = marked(mark, stream=True)
        headers = {"Authorization": self.http.headers["Authorization"]}
        with connect(self._rig.gateway.rpc_url, additional_headers=headers, proxy=None) as socket:
            socket.send(json.dumps(_request("task.submit", params)))
            while "id" not in (message := json.loads(socket.recv(_PATIENCE_SECONDS))):
                pass
        return message.get("result") or message["error"]["data"]

    def sdk(self, mark):
        """Signed, on a WebSocket, and with the client's own retries."""
        key, url = self._rig.signing_key, self._rig.gateway.rpc_url
        with AgentClient(url, access_key=key["access_key"], secret_key=key["secret_key"]) as client:
            try:
                return client.submit_task(**marked(mark, "time.sleep(0.3)")).body
            except FumehoodError as error:
                return error.body | {"error": {"code": error.code}}

    def mcp(self, mark):
        call = _request("tools/call", {"name": "python", "arguments": {"code": code_for(mark)}})
        accept = {"Accept": "application/json, text/event-stream"}
        response = self.http.post("/mcp?tool=python", json=call, headers=accept)
        if not response.is_success:
            return response.json()
        about = json.loads(response.text.partition("data: ")[2])["result"]["_meta"]["fumehood"]
        return about | {"status": "completed" if about["status"] == "ok" else "failed"}

    def large(self, mark):
        """With this workspace, the session's next container is seeded ahead of its call."""
        write = f"open('large', 'wb').write(bytes({LARGE_FILE}))"
        return self._run(marked(mark, write, session_id="large"))

    def small(self, mark):
        """So that no container is seeded ahead."""
        return self._run(marked(mark, "open('large', 'wb').close()", session_id="large"))

    def scoped(self, mark):
        codes = code_for(mark), code_for(new_mark("scoped"))
        return self._run(
            calls(*(("python", {"code": c}) for c in codes), sandbox={"scope": "task"})
        )

    def agent(self, mark):
        return self._run({"input": mark, "tools": ["python"], "timeouts": {"idle_ms": 3000}})

    def online(self, mark):
        site = self._rig.site
        fetch = f"import urllib.request as r; r.urlopen('{site.url}/{mark}').read()"
        return self._run(marked(mark, fetch, sandbox={"http_allowlist": [site.host]}))

    def session(self, mark):
        files = self._acknowledged.files
        if not self._session or len(files.get(self._session, ())) >= _FILES_PER_SESSION:
            self._session = mark
        write = f"open('{mark}', 'w').write('{mark}')"
        body = self._run(marked(mark, write, session_id=self._session))
        if body.get("status") == "completed":
            files[self._session][mark] = sha256(mark.encode()).hexdigest()
        return body

    def upload(self, mark, size=None):
        """The store keeps a small file in its database, and a large one beside it."""
        data = self.random.randbytes(size or self.random.choice([2000] * 9 + [LARGE_FILE]))
        with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
            member = tarfile.TarInfo("file")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
        response = self.http.put(f"/v1/sessions/{mark}/workspace", content=packed.getvalue())
        if not response.is_success:
            return response.json()
        self._acknowledged.files[mark]["file"] = sha256(data).hexdigest()
        return {"status": "stored"}

    def dropped(self, mark):
        """Hangs up on a call that would print for good: at once, or after it stopped reading."""
        task = marked(mark, "while True: print('x' * 9999)")
        with self.http.stream("POST", "/stream", json=task) as response:
            if not response.is_success:
                return json.loads(response.read())
            lines = response.iter_lines()
            if pause := self.random.choice([0, 0.5]):
                any("tool_output" in line for line in lines)
                time.sleep(pause)
        return {"status": "dropped"}

    def _run(self, task, headers=None):
        return self.http.post("/run", json=task, headers=headers).json()


def _request(method, params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


WAYS = [
    Caller.run,
    Caller.stream,
    Caller.repeated,
    Caller.detached,
    Caller.rpc,
    Caller.sdk,
    Caller.mcp,
    Caller.large,
    Caller.scoped,
    Caller.agent,
    Caller.online,
    Caller.session,
    Caller.upload,
    Caller.dropped,
]
