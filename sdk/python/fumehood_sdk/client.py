"""The client. `blocking.py` offers these same methods without `await`."""

import json
import os
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from contextlib import aclosing
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self, TypedDict, Unpack
from urllib.parse import quote

from .credentials import Credentials
from .endpoint import Endpoint
from .errors import FumehoodError, IncompatibleError, Json, reported
from .events import Event
from .http import Content, Http
from .io import Io
from .link import Link
from .results import CallResult, TaskResult
from .retries import Retries
from .starts import Starts

if TYPE_CHECKING:
    from .download import Saved
    from .upload import Selection

API_VERSION = 1

FilePath = str | os.PathLike[str]
Progress = Callable[[int], object]
"""Is told the size of each piece that has been transferred."""

_RUN_MS = 600_000


class Options(TypedDict, total=False):
    access_key: str | None
    secret_key: str | None
    ca_file: str | None
    socket_path: str | None
    allow_plaintext: bool
    connect_timeout: float
    idle_timeout: float
    retries: int


_DEFAULTS = Options(connect_timeout=10, idle_timeout=60, retries=4)


class Uploaded(str):
    """The digest of files that the gateway has. Any other `upload` is a path."""


class _Transport(Protocol):
    async def info(self) -> Json: ...

    async def run(self, /, task: bytes, key: str) -> Json: ...

    def stream(self, task: bytes, key: str) -> AsyncGenerator[Event, None]: ...

    def close(self) -> None: ...


class AsyncAgentClient:
    """Methods that take a task take its other fields as keywords, such as `sandbox={...}`."""

    def __init__(self, endpoint: str, token: str | None = None, **options: Unpack[Options]) -> None:
        if unknown := options.keys() - Options.__annotations__:
            raise TypeError(f"the client has no option {', '.join(unknown)}")
        self._io, given = self._make_io(), _DEFAULTS | options
        place = Endpoint(endpoint, given.get("socket_path"), given.get("ca_file"))
        credentials = Credentials(token, given.get("access_key"), given.get("secret_key"))
        if token and not (place.is_private or given.get("allow_plaintext")):
            raise FumehoodError(
                "connection",
                f"the token would cross the network to {place.name} in the clear. Use https:// or "
                "wss://, or set allow_plaintext (for a command, FUMEHOOD_ALLOW_PLAINTEXT=1)",
            )
        link = Link(self._io, place, credentials, given["connect_timeout"], given["idle_timeout"])
        self._http = Http(link)
        self._tasks: _Transport = self._http
        if place.is_websocket:
            from .rpc import Rpc

            self._tasks = Rpc(link)
        self._retries = Retries(self._io, given["retries"])
        self._starts = Starts()
        self._info: Json | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        self._http.close()
        self._tasks.close()

    async def submit_task(self, /, instruction: str | None = None, **task: Any) -> TaskResult:
        """Have the model work on `instruction`, or run `calls=[...]`, to the end."""
        with self._starts.timing() as note:
            body, key = await self._prepare(instruction, task)
            return TaskResult.of(note(await self._retries.of(lambda: self._tasks.run(body, key))))

    async def submit_task_stream(
        self, /, instruction: str | None = None, **task: Any
    ) -> AsyncGenerator[Event, None]:
        """The task's events, up to its `answer`. A task that ends otherwise raises."""
        async with aclosing(self.stream(instruction, **task)) as events:
            async for event in events:
                if event.type == "error":
                    raise reported({"error": event.data, **event.data})
                yield Event(event.id, "answer", event.data) if event.type == "final" else event

    async def stream(
        self, /, instruction: str | None = None, **task: Any
    ) -> AsyncGenerator[Event, None]:
        """The events as the gateway names them: the last is a `final` or an `error`."""
        with self._starts.timing() as note:
            body, key = await self._prepare(instruction, task)
            events = self._retries.of_stream(lambda: self._tasks.stream(body, key))
            async with aclosing(events):
                async for event in events:
                    note(event.data)
                    yield event

    async def call(self, /, name: str, arguments: Mapping[str, Any], **task: Any) -> CallResult:
        """One call, for an agent loop of your own. A denial or a bad argument is a result."""
        task = {"tools": [name], **task, "calls": [{"name": name, "arguments": dict(arguments)}]}
        try:
            return (await self.submit_task(**task)).calls[0]
        except FumehoodError as error:
            if error.code not in ("denied", "invalid_request") or not error.body.get("calls"):
                raise
            return CallResult.of(error.body["calls"][0], error.body)

    async def run(self, /, command: str, **task: Any) -> CallResult:
        """One shell command, with ten minutes unless `timeouts` says otherwise."""
        timeouts = {"tool_ms": _RUN_MS} | task.pop("timeouts", {})
        timeouts.setdefault("total_ms", max(timeouts["tool_ms"], _RUN_MS))
        return await self.call("shell_command", {"command": command}, timeouts=timeouts, **task)

    async def start_task(self, /, instruction: str | None = None, **task: Any) -> str:
        """Start a detached task. Returns its id."""
        with self._starts.timing() as note:
            body, key = await self._prepare(instruction, task | {"detach": True})
            content = Content.of_json(body)
            started = await self._retries.of(
                lambda: self._http.json("POST", "/v1/tasks", content, None, key)
            )
            return str(note(started)["task_id"])

    async def get_task(self, task_id: str) -> TaskResult:
        """As far as it has got. Its `status` may also be `running`, `cancelled` or `error`."""
        return TaskResult.of(await self.request("GET", url_path("v1", "tasks", task_id)))

    async def cancel_task(self, task_id: str) -> str:
        """Returns the status that it ended with."""
        return str(
            (await self.request("POST", url_path("v1", "tasks", task_id, "cancel")))["status"]
        )

    async def list_tools(self, format: str = "fumehood") -> list[Json]:
        """The formats `openai` and `anthropic` are what those APIs take as `tools`."""
        return list((await self.request("GET", f"/v1/tools?format={quote(format)}"))["tools"])

    async def server_info(self) -> Json:
        """Raises `IncompatibleError` unless the gateway serves this client's version of the API."""
        info = await self._retries.of(self._tasks.info)
        if API_VERSION not in (served := info.get("api_versions", [])):
            raise IncompatibleError(
                "incompatible",
                f"this client speaks version {API_VERSION} of the API, and gateway "
                f"{info.get('version')} serves {served}; install the SDK of that release",
            )
        self._info = info
        return info

    async def upload(
        self,
        files: "FilePath | Selection",
        progress: Progress = lambda _: None,
        *,
        exclude: Sequence[str] = (),
    ) -> Uploaded:
        """Send a folder's contents, or a file. The result serves as `upload` in many tasks."""
        from .archive import Archive
        from .upload import Selection, select

        if isinstance(files, Selection):
            selection = files
        else:
            selection = await self._io.work(lambda: select([Path(files)], exclude))
        path = "/v1/uploads" + (f"?source={selection.source}" if selection.source else "")
        with await self._io.work(lambda: Archive(selection)) as archive:
            stored = await self._retries.of(
                lambda: self._http.json("POST", path, archive.content(progress), None)
            )
        return Uploaded(stored["upload"])

    async def save_artifacts(
        self, task_id: str, folder: FilePath, progress: Progress = lambda _: None
    ) -> "Saved":
        """Local work is never replaced: the sandbox's version is then saved beside it."""
        import tempfile

        from .download import save

        with tempfile.TemporaryFile() as archive:  # whole, before the first file is replaced
            async for chunk in self.download("GET", url_path("v1", "tasks", task_id, "artifacts")):
                progress(archive.write(chunk))
            archive.seek(0)
            return await self._io.work(
                lambda: save(archive, Path(folder), self._starts.of(task_id))
            )

    def download(self, method: str, path: str) -> AsyncGenerator[bytes, None]:
        """Any route of the API that answers with a file. Raises if the file is cut short."""
        return self._http.exchange(method, path, Content.of_json(b""), None)

    async def request(self, method: str, path: str, body: Json | None = None) -> Json:
        """Any route of the API that speaks JSON. Just a GET is ever sent again."""
        content = Content.of_json(b"" if body is None else _encode(body))
        if method == "GET":
            return await self._retries.of(lambda: self._http.json(method, path, content, None))
        return await self._http.json(method, path, content, None)

    def _make_io(self) -> Io:
        from .asyncio_io import AsyncioIo

        return AsyncioIo()

    async def _prepare(self, instruction: str | None, task: Json) -> tuple[bytes, str]:
        """The task as it is sent, and the idempotency key of all its attempts."""
        most_mb = (self._info or await self.server_info())["request_mb"]
        key = task.pop("idempotency_key", None) or os.urandom(16).hex()
        if instruction is not None:
            task["input"] = instruction
        if isinstance(upload := task.get("upload"), list | tuple):
            task["upload"] = [await self._uploaded(files) for files in upload]
        elif upload is not None:
            task["upload"] = await self._uploaded(upload)
        if len(body := _encode(task)) > most_mb << 20:
            problem = f"the task is over limits.request_mb, {most_mb} MB; send large files"
            raise FumehoodError("too_large", f"{problem} as an upload")
        return body, key

    async def _uploaded(self, files: "FilePath | Selection") -> Uploaded:
        return files if isinstance(files, Uploaded) else await self.upload(files)


def url_path(*parts: str) -> str:
    return "".join(
        "/" + quote(part, safe="", errors="replace").replace(".", "%2E") for part in parts
    )


def _encode(body: Json) -> bytes:
    try:
        return json.dumps(body, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        message = "the request holds text that is not UTF-8; send such bytes in an uploaded file"
        raise FumehoodError("invalid_request", message) from None
