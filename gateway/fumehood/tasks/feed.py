"""One task's events, on their way to whoever listens."""

import asyncio
from bisect import bisect_right
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from typing import Any

from .events import Ending, Event

HEARTBEAT_SECONDS = 10

_KEPT_OUTPUT = 1 << 20
_LIVE_OUTPUT = 1 << 20
_EVENT_OVERHEAD = 200
_REPLAY_BATCH = 16
_LAST_ID = (1 << 31) - 1  # above any that a listener can have seen


class Feed:
    """The history holds every event, but `tool_output` only up to a bound.

    The one live listener gets all output, however much: when it falls behind, the tool is made to
    wait. Either way of listening yields an empty list when it is time for a heartbeat.
    """

    def __init__(self, is_live: bool = False) -> None:
        self.history: list[Event] = []
        self.ended = asyncio.Event()
        self._last_id = 0
        self._kept_output = 0
        self._unheard: list[Event] | None = [] if is_live else None
        self._unheard_output = 0
        self._news = asyncio.Event()
        self._heard = asyncio.Event()

    @classmethod
    def of(cls, task_id: str, events: Iterable[Event]) -> "Feed":
        """The stored events of a task that is over. A crash may have left them without an end."""
        feed = cls()
        for event in events:
            feed.publish(event)
        if not feed.ended.is_set():
            message = "the task's end was lost with the gateway; the audit log shows how far it got"
            ending = Ending(task_id=task_id, status="error", usage={}, receipt=None)
            feed.publish(
                Event(_LAST_ID, "error", {"code": "interrupted", "message": message, **ending})
            )
        return feed

    @property
    def wants_output(self) -> bool:
        return self._unheard is not None or self._kept_output < _KEPT_OUTPUT

    def number(self, kind: str, data: Any) -> Event:
        self._last_id += 1
        return Event(self._last_id, kind, data)

    def skip(self) -> None:
        """For output that no one hears and that is not kept. The gap in the ids shows the loss."""
        self._last_id += 1

    def publish(self, event: Event) -> None:
        weight = len(event.data["text"]) + _EVENT_OVERHEAD if event.type == "tool_output" else 0
        if not weight or self._kept_output < _KEPT_OUTPUT:
            self._kept_output += weight
            self.history.append(event)
        if self._unheard is not None:
            self._unheard_output += weight
            self._unheard.append(event)
        if event.type in ("final", "error"):
            self.ended.set()
        self._news.set()
        self._news.clear()

    async def wait_for_listener(self) -> None:
        while self._unheard is not None and self._unheard_output > _LIVE_OUTPUT:
            self._heard.clear()
            await self._heard.wait()

    def drop_listener(self) -> None:
        self._unheard = None
        self._heard.set()

    async def live(self) -> AsyncIterator[list[Event]]:
        while self._unheard is not None and (self._unheard or not self.ended.is_set()):
            if not self._unheard:
                await self._wait_for_news()
            events, self._unheard, self._unheard_output = self._unheard, [], 0
            self._heard.set()
            yield events

    async def replay(
        self, after: int = 0, until: asyncio.Event | None = None
    ) -> AsyncIterator[list[Event]]:
        position = 0
        while position < len(self.history) or not self.ended.is_set():
            if position == len(self.history):
                await self._wait_for_news()
            if until and until.is_set():
                return
            position = max(position, bisect_right(self.history, after, key=lambda event: event.id))
            events = self.history[position : position + _REPLAY_BATCH]
            position += len(events)
            yield events

    async def _wait_for_news(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(HEARTBEAT_SECONDS):
                await self._news.wait()
