"""Bounds the tasks that each key has under way, and shares the containers fairly between keys."""

import asyncio
from collections import Counter, deque

from ..errors import GatewayError
from ..settings import SettingsFile


class Queue:
    def __init__(self, settings: SettingsFile) -> None:
        self._settings = settings
        self._admitted: Counter[str] = Counter()
        self._running: Counter[str] = Counter()
        self._waiting: dict[str, deque[asyncio.Future[None]]] = {}

    @property
    def running(self) -> int:
        return self._running.total()

    @property
    def waiting(self) -> int:
        return sum(not turn.done() for turns in self._waiting.values() for turn in turns)

    def admit(self, key: str, weight: int) -> None:
        """A task weighs 1, and 1 more for each megabyte of its body, which it keeps in memory."""
        limits = self._settings.current.limits
        most = limits.concurrency_per_key + limits.queue_per_key
        if self._admitted[key] and self._admitted[key] + weight > most:
            raise GatewayError(
                "busy",
                f"the key {key} has as many tasks under way as limits.queue_per_key allows; "
                "try again when some have ended",
            )
        self._admitted[key] += weight

    def dismiss(self, key: str, weight: int) -> None:
        self._admitted[key] -= weight

    async def take_turn(self, key: str) -> None:
        turn = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(key, deque()).append(turn)
        self._serve()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.end_turn(key)
            elif turn in self._waiting.get(key, ()):
                self._waiting[key].remove(turn)
            raise

    def end_turn(self, key: str) -> None:
        self._running[key] -= 1
        self._serve()

    def _serve(self) -> None:
        """The key that runs the fewest calls goes next, and among equals each in turn."""
        limits = self._settings.current.limits
        while self._waiting and self.running < limits.concurrency:
            key = min(self._waiting, key=self._running.__getitem__)
            if self._running[key] >= limits.concurrency_per_key:
                return
            turns = self._waiting.pop(key)
            if turns and not (turn := turns.popleft()).cancelled():
                self._running[key] += 1
                turn.set_result(None)
            if turns:
                self._waiting[key] = turns
