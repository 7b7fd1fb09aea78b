"""A task's hold on a turn in the queue and on a container. No container ever has two tasks."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fumehood_sandbox import Container, Pool, Profile, Progress, Workspace

from .deadline import Deadline
from .queue import Queue
from .standby import Owner, Standby


class Lease:
    def __init__(
        self, queue: Queue, pool: Pool, standby: Standby, owner: Owner, deadline: Deadline
    ) -> None:
        self._queue = queue
        self._pool = pool
        self._standby = standby
        self._owner = owner
        self._key = owner[0]
        self._deadline = deadline
        self._has_turn = False
        self._container: Container | None = None
        self._grants: frozenset[str] | None = None

    @property
    def has_container(self) -> bool:
        return self._container is not None

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Spans one call. The container goes with it, unless it was claimed for the task."""
        if not self._has_turn:
            with self._deadline.paused():
                await self._queue.take_turn(self._key)
            self._has_turn = True
        try:
            yield
        finally:
            if not (self._container and self._grants is not None and self._container.is_quiet):
                self.end()

    async def claim(
        self,
        profile: Profile,
        workspace: Workspace,
        grants: frozenset[str] | None,
        progress: Progress,
    ) -> Container:
        """With `grants`, the container is for the task, and serves calls that have no others.

        What an earlier call left behind must not come to run with grants that that call lacked.
        """
        kept, earlier, self._grants = self._container, self._grants, grants
        may_share = grants is not None and earlier is not None and grants <= earlier
        if kept and may_share and kept.holds(workspace):
            kept.prepare_next_call()
            return kept
        self._discard()
        with self._deadline.paused():
            seeded = await self._standby.take(self._owner, profile, workspace)
            self._container = seeded or await self._pool.claim(profile, progress)
        return self._container

    def end(self) -> None:
        self._discard()
        if self._has_turn:
            self._has_turn = False
            self._queue.end_turn(self._key)

    def _discard(self) -> None:
        if self._container:
            self._pool.discard(self._container)
            self._container = None
