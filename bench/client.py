"""A gateway with default settings, and a plain HTTP client on a connection that stays open."""

import http.client
import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.harness.gateway import Gateway, Json


@contextmanager
def new_gateway(kind: type[Gateway] = Gateway, /, **env: str) -> Iterator[Gateway]:
    # Beside the checkout, so that fsync meets a disk even where the temporary folder is in memory.
    folder = tempfile.TemporaryDirectory(prefix=".bench-", dir=".")
    with folder, kind(Path(folder.name).resolve(), env) as gateway:
        yield gateway


class Client:
    def __init__(self, url: str, token: str = "") -> None:
        self._connection = http.client.HTTPConnection(url.removeprefix("http://"))
        self._headers = {"Authorization": f"Bearer {token}"}

    def post(self, path: str, body: Json, headers: Json | None = None) -> http.client.HTTPResponse:
        self._connection.request(
            "POST", path, json.dumps(body).encode(), self._headers | (headers or {})
        )
        return self._connection.getresponse()

    def run(self, task: Json, stdout: str | None = None) -> Json:
        body: Json = json.load(self.post("/run", task))
        if body.get("status") != "completed" or stdout not in (None, body["calls"][-1]["stdout"]):
            raise RuntimeError(f"the task went wrong: {str(body)[:2000]}")
        return body
