"""Sessions. One thing at a time happens in each."""

import asyncio
from contextlib import AbstractAsyncContextManager, nullcontext
from weakref import WeakValueDictionary

from ..errors import GatewayError
from ..identity import Caller
from ..services import Services
from ..store.contents import EMPTY, Contents
from ..store.sessions import SessionRow


class Sessions:
    def __init__(self, services: Services) -> None:
        self._table = services.sessions
        self._log = services.log
        self._database = services.database
        self._settings = services.settings
        self._locks: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    def hold(self, key: str, session_id: str | None) -> AbstractAsyncContextManager[object]:
        if session_id is None:
            return nullcontext()
        return self._locks.setdefault((key, session_id), asyncio.Lock())

    def get(self, caller: Caller, session_id: str) -> SessionRow:
        caller.require("submitter")
        if row := self._table.get(caller.key, session_id):
            return row
        raise GatewayError("not_found", "this key has no such session")

    def page(self, caller: Caller, after: str, limit: int) -> list[SessionRow]:
        caller.require("submitter")
        return self._table.page(caller.key, f"{after}\0", limit)

    async def create(self, caller: Caller, session_id: str) -> None:
        """An empty one. A session that a task or an upload makes is in that one's record."""
        quota_mb = self._settings.current.limits.storage_mb_per_key
        Contents(self._database, caller.key).check_room(quota_mb)
        await self._log.record("session.created", caller.actor, {"session_id": session_id})
        await self.replace_workspace(caller, session_id, EMPTY)

    async def replace_workspace(self, caller: Caller, session_id: str, digest: str) -> None:
        async with self.hold(caller.key, session_id):
            await self._table.save(caller.key, session_id, digest)

    async def delete(self, caller: Caller, session_id: str) -> None:
        """What its tasks did stays on record, with its stored content, for the retention."""
        async with self.hold(caller.key, session_id):
            self.get(caller, session_id)
            await self._log.record("session.deleted", caller.actor, {"session_id": session_id})
            self._table.delete(caller.key, session_id)
