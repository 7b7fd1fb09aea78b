"""Containers that are given a large workspace ahead of the call that may come for it.

Nothing has run in one. It is for one session, or one task, of one key, and goes to no other.
"""

import asyncio
from dataclasses import dataclass

from fumehood_sandbox import Container, Contents, Pool, Profile, Workspace

Owner = tuple[str, str]
"""A key, and one of its sessions or tasks."""

_LEAST_FILES = 100  # below both of these, seeding takes a few milliseconds
_LEAST_BYTES = 1 << 20
_MOST_PER_KEY = 4
_MOST = 16
_MOST_BYTES = 2 << 30
_AFTER_SECONDS = 0.02  # the last call's reply goes first
_KEPT_SECONDS = 120


@dataclass(frozen=True)
class _Prepared:
    profile: Profile
    workspace: Workspace
    digest: str
    is_wanted: asyncio.Event
    container: asyncio.Task[Container]
    expiry: asyncio.TimerHandle


class Standby:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._prepared: dict[Owner, _Prepared] = {}

    def prepare(
        self, owner: Owner, profile: Profile, workspace: Workspace, digest: str, contents: Contents
    ) -> None:
        """Does nothing if that is not worth it, or there is no room."""
        if self._matching(owner, profile, workspace):
            return
        self.drop(owner)
        if len(workspace.entries) < _LEAST_FILES and workspace.room_needed < _LEAST_BYTES:
            return
        own = [other for other in self._prepared if other[0] == owner[0]]
        if len(own) >= _MOST_PER_KEY:
            self.drop(own[0])
        held = sum(each.workspace.room_needed for each in self._prepared.values())
        if len(self._prepared) < _MOST and held + workspace.room_needed <= _MOST_BYTES:
            is_wanted = asyncio.Event()
            container = asyncio.create_task(self._seed(profile, workspace, contents, is_wanted))
            expiry = asyncio.get_running_loop().call_later(_KEPT_SECONDS, self.drop, owner)
            prepared = _Prepared(profile, workspace, digest, is_wanted, container, expiry)
            self._prepared[owner] = prepared

    def workspace(self, owner: Owner, digest: str) -> Workspace | None:
        """Saves loading the manifest again."""
        prepared = self._prepared.get(owner)
        return prepared.workspace if prepared and prepared.digest == digest else None

    async def take(self, owner: Owner, profile: Profile, workspace: Workspace) -> Container | None:
        if prepared := self._matching(owner, profile, workspace):
            prepared.is_wanted.set()
            await asyncio.wait([prepared.container])
            container = _outcome(prepared.container)
            if container and container.is_alive and self._prepared.get(owner) is prepared:
                self._prepared.pop(owner).expiry.cancel()
                return container
        self.drop(owner)
        return None

    def drop(self, owner: Owner) -> None:
        if prepared := self._prepared.pop(owner, None):
            prepared.expiry.cancel()
            if not prepared.container.cancel() and (container := _outcome(prepared.container)):
                self._pool.discard(container)

    async def close(self) -> None:
        seeding = [prepared.container for prepared in self._prepared.values()]
        for owner in list(self._prepared):
            self.drop(owner)
        await asyncio.gather(*seeding, return_exceptions=True)

    def _matching(self, owner: Owner, profile: Profile, workspace: Workspace) -> _Prepared | None:
        found = self._prepared.get(owner)
        return (
            found if found and found.profile == profile and found.workspace is workspace else None
        )

    async def _seed(
        self, profile: Profile, workspace: Workspace, contents: Contents, is_wanted: asyncio.Event
    ) -> Container:
        timer = asyncio.get_running_loop().call_later(_AFTER_SECONDS, is_wanted.set)
        await is_wanted.wait()
        timer.cancel()
        container = await self._pool.claim(profile)
        try:
            await container.seed(workspace, contents)
        except BaseException:
            self._pool.discard(container)
            raise
        return container


def _outcome(seeding: asyncio.Task[Container]) -> Container | None:
    """A failure here is no task's: the call meets it again, if it lasts, and reports it."""
    return None if seeding.cancelled() or seeding.exception() else seeding.result()
