"""The client for code without an event loop. It has no logic of its own."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from functools import wraps
from typing import Concatenate, ParamSpec, Self, Unpack

from .client import AsyncAgentClient, Options
from .io import BlockingIo, Io, T

P = ParamSpec("P")


class _NeverSuspending(AsyncAgentClient):
    def _make_io(self) -> Io:
        return BlockingIo()


def _finish(awaitable: Awaitable[T]) -> T:
    try:
        next(awaitable.__await__())
    except StopIteration as end:
        return end.value  # type: ignore[no-any-return]
    raise AssertionError("a coroutine suspended on blocking sockets")


def _blocking(
    method: Callable[Concatenate[AsyncAgentClient, P], Awaitable[T]],
) -> Callable[Concatenate["AgentClient", P], T]:
    @wraps(method)
    def call(self: "AgentClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return _finish(method(self._client, *args, **kwargs))

    return call


def _iterating(
    method: Callable[Concatenate[AsyncAgentClient, P], AsyncGenerator[T, None]],
) -> Callable[Concatenate["AgentClient", P], Generator[T, None, None]]:
    @wraps(method)
    def iterate(
        self: "AgentClient", /, *args: P.args, **kwargs: P.kwargs
    ) -> Generator[T, None, None]:
        items = method(self._client, *args, **kwargs)
        try:
            while True:
                yield _finish(anext(items))
        except StopAsyncIteration:
            return
        finally:
            _finish(items.aclose())

    return iterate


class AgentClient:
    """Threads may share one. See `AsyncAgentClient` for each method."""

    def __init__(self, endpoint: str, token: str | None = None, **options: Unpack[Options]) -> None:
        self._client: AsyncAgentClient = _NeverSuspending(endpoint, token, **options)

    submit_task = _blocking(AsyncAgentClient.submit_task)
    submit_task_stream = _iterating(AsyncAgentClient.submit_task_stream)
    stream = _iterating(AsyncAgentClient.stream)
    call = _blocking(AsyncAgentClient.call)
    run = _blocking(AsyncAgentClient.run)
    start_task = _blocking(AsyncAgentClient.start_task)
    get_task = _blocking(AsyncAgentClient.get_task)
    cancel_task = _blocking(AsyncAgentClient.cancel_task)
    list_tools = _blocking(AsyncAgentClient.list_tools)
    server_info = _blocking(AsyncAgentClient.server_info)
    upload = _blocking(AsyncAgentClient.upload)
    save_artifacts = _blocking(AsyncAgentClient.save_artifacts)
    download = _iterating(AsyncAgentClient.download)
    request = _blocking(AsyncAgentClient.request)
    close = _blocking(AsyncAgentClient.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
