"""A client for a gateway's HTTP API."""

import json
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote, urlsplit

import httpx2

from . import events
from .errors import FumehoodError

if TYPE_CHECKING:
    from .download import Saved
    from .upload import Selection

Json = dict[str, Any]
Progress = Callable[[int], object]
"""Is told the size of each piece that has been transferred."""

_CONNECT_SECONDS = 10
_SILENCE_SECONDS = 120  # a stream has a heartbeat every 10


@dataclass(frozen=True)
class CallResult:
    status: str
    exit_code: int | None
    result: str
    """The text for a model."""
    stdout: str
    stderr: str
    reason: str | None
    task: Json
    """The whole answer of `/run`."""


class AgentClient:
    def __init__(self, endpoint: str, token: str, *, socket_path: str | None = None) -> None:
        url = urlsplit(endpoint)
        if url.scheme not in ("http", "https") or not url.hostname:
            raise FumehoodError("connection", "the endpoint must begin with http:// or https://")
        if not (token := token.strip()).isascii() or not token.isprintable() or not token:
            raise FumehoodError("unauthenticated", "the token is empty, or has stray characters")
        self._endpoint = socket_path or f"{url.scheme}://{url.netloc.rpartition('@')[2]}"
        self._http = httpx2.Client(
            base_url=endpoint,
            headers={"Authorization": f"Bearer {token}"},
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            transport=httpx2.HTTPTransport(uds=socket_path) if socket_path else None,
            trust_env=url.scheme == "https",  # a proxy must not see a token in the clear
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def submit(self, **task: Any) -> Json:
        """Run a task to its end. Raises `FumehoodError` unless `/run` answers 200."""
        return self.request("POST", "/run", task)

    def stream(self, **task: Any) -> Iterator[events.Event]:
        """Run a task, and yield its events. To stop listening cancels it, unless it is detached."""
        timeout = httpx2.Timeout(_SILENCE_SECONDS, connect=_CONNECT_SECONDS)
        with self._send("POST", "/stream", timeout=timeout, **_json(task)) as response:
            yield from events.parse(response.iter_bytes())

    def call(self, name: str, arguments: Mapping[str, Any], **task: Any) -> CallResult:
        """One call, for an agent loop of your own. A denial or a bad argument is a result."""
        task = {"tools": [name], **task, "calls": [{"name": name, "arguments": arguments}]}
        try:
            body = self.submit(**task)
        except FumehoodError as error:
            if error.code not in ("denied", "invalid_request") or not error.body.get("calls"):
                raise
            body = error.body
        names = ("status", "exit_code", "result", "stdout", "stderr", "reason")
        return CallResult(**{field: body["calls"][0][field] for field in names}, task=body)

    def run(
        self, command: str, upload: str | os.PathLike[str] | None = None, **task: Any
    ) -> CallResult:
        """One shell command, on the files of `upload` if that is given."""
        if upload is not None:
            from .upload import select

            task["upload"] = self.upload(select([Path(upload)]))
        return self.call("shell_command", {"command": command}, **task)

    def upload(self, selection: "Selection", progress: Progress = lambda _: None) -> str:
        """Returns the value for a task's `upload`."""
        from .tar import pack

        def chunks() -> Iterator[bytes]:
            for chunk in pack(selection.members):
                yield chunk
                progress(len(chunk))

        with self._send("POST", "/v1/uploads", content=chunks()) as response:
            return str(json.loads(response.read())["upload"])

    def save_artifacts(
        self, task_id: str, folder: str | os.PathLike[str], progress: Progress = lambda _: None
    ) -> "Saved":
        from .download import save

        with tempfile.TemporaryFile() as archive:  # whole, before the first file is replaced
            for chunk in self.download("GET", url_path("v1", "tasks", task_id, "artifacts")):
                progress(archive.write(chunk))
            archive.seek(0)
            return save(archive, Path(folder))

    def download(self, method: str, path: str) -> Iterator[bytes]:
        """Any route of the API that answers with a file. Raises if the file is cut short."""
        with self._send(method, path) as response:
            yield from response.iter_bytes()

    def request(self, method: str, path: str, body: Json | None = None) -> Json:
        """Any route of the API that speaks JSON."""
        with self._send(method, path, **({} if body is None else _json(body))) as response:
            return dict(json.loads(response.read() or b"{}"))

    @contextmanager
    def _send(self, method: str, path: str, **options: Any) -> Iterator[httpx2.Response]:
        try:
            with self._http.stream(method, path, **options) as response:
                if not response.is_success:
                    raise self._refusal(response)
                yield response
        except httpx2.RequestError as error:
            message = f"the connection to the gateway at {self._endpoint} failed: {error}"
            raise FumehoodError("connection", message) from error

    def _refusal(self, response: httpx2.Response) -> FumehoodError:
        try:
            body = json.loads(response.read())
            return FumehoodError(body["error"]["code"], body["error"]["message"], body)
        except (ValueError, TypeError, KeyError):
            message = f"{self._endpoint} answered {response.status_code}, and not as a gateway does"
            return FumehoodError("connection", message)


def url_path(*parts: str) -> str:
    return "".join(
        "/" + quote(part, safe="", errors="replace").replace(".", "%2E") for part in parts
    )


def _json(body: Json) -> Json:
    try:
        content = json.dumps(body, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        message = "the request holds text that is not UTF-8; send such bytes in an uploaded file"
        raise FumehoodError("invalid_request", message) from None
    return {"content": content, "headers": {"Content-Type": "application/json"}}
