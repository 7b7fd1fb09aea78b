"""When to try again. A task goes under one idempotency key, so no attempt runs it a second time."""

import os
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass

from .errors import ConnectionLostError, ConnectTimeoutError, FumehoodError
from .events import Event
from .io import Io, T

_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 8
_BUSY_SECONDS = 1


@dataclass(frozen=True)
class Retries:
    io: Io
    most: int

    async def of(self, attempt: Callable[[], Awaitable[T]]) -> T:
        failures = 0
        while True:
            try:
                return await attempt()
            except FumehoodError as error:
                await self._pause_or_raise(error, failures := failures + 1)

    async def of_stream(
        self, attempt: Callable[[], AsyncGenerator[Event, None]]
    ) -> AsyncGenerator[Event, None]:
        """Each event once and in order, up to a `final` or an `error`. Anything less raises."""
        failures, last_id, has_ended = 0, 0, False
        while not has_ended:
            try:
                async with aclosing(attempt()) as events:
                    async for event in events:
                        if event.id > last_id:
                            _check_follows(last_id, event)
                            failures, last_id = 0, event.id
                            has_ended = event.type in ("final", "error")
                            yield event
                if not has_ended:
                    raise ConnectionLostError("connection", "the stream ended before the task did")
            except FumehoodError as error:
                if not has_ended:
                    await self._pause_or_raise(error, failures := failures + 1)

    async def _pause_or_raise(self, error: FumehoodError, failures: int) -> None:
        may_pass = isinstance(error, ConnectionLostError | ConnectTimeoutError) or error.code in (
            "busy",
            "interrupted",
        )
        if not may_pass or "task_id" in error.body or failures > self.most:
            raise error
        first = _BUSY_SECONDS if error.code == "busy" else _FIRST_PAUSE_SECONDS
        jitter = 1 + os.urandom(1)[0] / 1024
        await self.io.sleep(min(first * 2 ** min(failures - 1, 8), _LONGEST_PAUSE_SECONDS) * jitter)


def _check_follows(last_id: int, event: Event) -> None:
    if event.id != last_id + 1 and event.type != "error":
        problem = "some of the task's output was not kept while no one listened"
        raise FumehoodError("connection", f"{problem}; its result has the head and the tail")
