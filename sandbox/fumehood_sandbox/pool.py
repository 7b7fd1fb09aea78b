"""Containers that wait, already started. Each leaves the pool once and never comes back."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import dataclass, field

from .container import Container
from .engine import Progress
from .errors import EngineError, SandboxError
from .launcher import Launcher
from .profile import Profile

_BURST_SECONDS = 2  # claims this close together are one burst
_MEMORY_SECONDS = 120  # for how long a burst sets the pool's size
_QUIET_SECONDS = 0.02  # upkeep waits for a pause between calls,
_PATIENCE_SECONDS = 0.5  # but no longer than this
_PATROL_SECONDS = 2
_EXIT_SECONDS = 2

_log = logging.getLogger(__name__)


@dataclass
class _Shelf:
    """The containers of one profile."""

    minimum: int = 0
    since: float = field(default_factory=time.monotonic)
    ready: deque[Container] = field(default_factory=deque)
    waiters: dict[asyncio.Future[Container], Progress] = field(default_factory=dict)
    starting: int = 0
    failed_at: float = -_PATROL_SECONDS
    claims: deque[float] = field(default_factory=deque)
    bursts: dict[int, float] = field(default_factory=dict)

    def note_claim(self, most: int) -> None:
        now = time.monotonic()
        self.claims.append(now)
        while len(self.claims) > most or (self.claims and self.claims[0] < now - _BURST_SECONDS):
            self.claims.popleft()
        self.bursts[len(self.claims)] = now

    def target(self) -> int:
        now = time.monotonic()
        demand = max((n for n, at in self.bursts.items() if at > now - _MEMORY_SECONDS), default=0)
        # A gateway that was started for one command has gone by the time that this is over.
        is_too_soon = demand == 1 and now - self.since < _BURST_SECONDS / 2
        return max(self.minimum, 0 if is_too_soon else demand)


class Pool:
    def __init__(self, launcher: Launcher, most: int) -> None:
        """At most `most` containers wait, over all profiles."""
        self.failure: str | None = None
        self._launcher = launcher
        self._most = most
        self._minimum = 0
        self._parallel_refills = launcher.engine.parallel_starts
        self._shelves: dict[Profile, _Shelf] = {}
        self._spent: list[Container] = []
        self._chores: set[asyncio.Task[None]] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._postponed_since: float | None = None
        self._closed = asyncio.Event()

    @property
    def waiting(self) -> int:
        return sum(len(shelf.ready) for shelf in self._shelves.values())

    async def keep_ready(self, profile: Profile, minimum: int, progress: Progress) -> None:
        """Prove that `profile` can be had, and from now on keep `minimum` of it waiting."""
        container = await self._launcher.launch(profile, progress)
        self._offer(self._shelves.setdefault(profile, _Shelf()), container)
        self._minimum = minimum
        self.prefer(profile)

    def prefer(self, profile: Profile) -> None:
        """Make this the profile of which the minimum is kept."""
        self._shelves.setdefault(profile, _Shelf())
        for other, shelf in self._shelves.items():
            shelf.minimum = self._minimum if other == profile else 0
        self._tend()

    async def claim(self, profile: Profile, progress: Progress = lambda _: None) -> Container:
        shelf = self._shelves.setdefault(profile, _Shelf())
        shelf.note_claim(self._most)
        self._postpone_upkeep()
        while shelf.ready:
            container = shelf.ready.popleft()
            if container.is_alive:
                return container
            self._spent.append(container)
        waiter: asyncio.Future[Container] = asyncio.get_running_loop().create_future()
        shelf.waiters[waiter] = progress
        if shelf.starting < len(shelf.waiters):
            self._start(profile, shelf)
        try:
            return await waiter
        except asyncio.CancelledError:
            shelf.waiters.pop(waiter, None)
            if waiter.done() and not waiter.cancelled() and not waiter.exception():
                self.discard(waiter.result())
            raise

    def discard(self, container: Container) -> None:
        """Removal waits until the reply has gone, unless tool code may still be running."""
        if container.is_quiet and not self._closed.is_set():
            self._spent.append(container)
            self._postpone_upkeep()
        else:
            self._do(self._remove(container))

    async def close(self) -> None:
        self._closed.set()
        self._tend()
        while self._chores:
            await asyncio.wait(self._chores)
        await self._launcher.engine.close()

    def _postpone_upkeep(self) -> None:
        now = time.monotonic()
        self._postponed_since = self._postponed_since or now
        self._schedule(min(_QUIET_SECONDS, self._postponed_since + _PATIENCE_SECONDS - now))

    def _schedule(self, delay: float) -> None:
        if self._timer:
            self._timer.cancel()
        if not self._closed.is_set():
            self._timer = asyncio.get_running_loop().call_later(max(delay, 0), self._tend)

    def _tend(self) -> None:
        self._postponed_since = None
        self._schedule(_PATROL_SECONDS)
        room = 0 if self._closed.is_set() else self._most
        reserved = min(self._minimum, room)
        room -= reserved
        for profile, shelf in sorted(self._shelves.items(), key=lambda item: _priority(item[1])):
            own = min(shelf.minimum, reserved)
            target = min(shelf.target(), own + room)
            room -= target - own
            alive = [container for container in shelf.ready if container.is_alive]
            self._spent += [c for c in shelf.ready if c not in alive[:target]]
            shelf.ready = deque(alive[:target])
            if time.monotonic() - shelf.failed_at >= _PATROL_SECONDS:
                wanted = min(target - len(shelf.ready), self._parallel_refills)
                while shelf.starting < wanted + len(shelf.waiters):
                    self._start(profile, shelf)
            if not (target or shelf.starting or shelf.waiters or _is_in_use(shelf)):
                del self._shelves[profile]
        while self._spent:
            self._do(self._remove(self._spent.pop()))

    def _start(self, profile: Profile, shelf: _Shelf) -> None:
        shelf.starting += 1
        self._do(self._launch(profile, shelf))

    async def _launch(self, profile: Profile, shelf: _Shelf) -> None:
        def progress(line: str) -> None:
            for tell in shelf.waiters.values():
                tell(line)

        try:
            container = await self._launcher.launch(profile, progress)
        except Exception as error:  # noqa: BLE001 - it is handed to a waiter
            _log.warning("no container could be started: %s", error)
            shelf.failed_at = time.monotonic()
            if shelf.minimum:
                self.failure = str(error)
            if len(shelf.waiters) >= shelf.starting and (waiter := _next_waiter(shelf)):
                waiter.set_exception(
                    error if isinstance(error, SandboxError) else EngineError(error)
                )
        else:
            self.failure = None if shelf.minimum else self.failure
            self._offer(shelf, container)
        finally:
            shelf.starting -= 1
        if self._closed.is_set() or not self._postponed_since:
            self._tend()

    def _offer(self, shelf: _Shelf, container: Container) -> None:
        if waiter := _next_waiter(shelf):
            waiter.set_result(container)
        else:
            container.warm_up()
            shelf.ready.append(container)

    async def _remove(self, container: Container) -> None:
        container.close()
        if container.is_quiet:  # letting it exit costs the engine less than killing it
            with suppress(TimeoutError):
                async with asyncio.timeout(_EXIT_SECONDS):
                    await self._closed.wait()
        with suppress(EngineError):
            await container.remove()

    def _do(self, chore: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(chore)
        self._chores.add(task)
        task.add_done_callback(self._chores.discard)


def _next_waiter(shelf: _Shelf) -> asyncio.Future[Container] | None:
    while shelf.waiters:
        del shelf.waiters[waiter := next(iter(shelf.waiters))]
        if not waiter.done():
            return waiter
    return None


def _is_in_use(shelf: _Shelf) -> bool:
    return bool(shelf.claims) and shelf.claims[-1] > time.monotonic() - _BURST_SECONDS


def _priority(shelf: _Shelf) -> tuple[int, int]:
    """Small needs are met first, so that one profile's burst cannot take all the room."""
    return shelf.target(), -shelf.minimum
