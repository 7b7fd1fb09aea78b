"""Sessions. One thing at a time happens in each."""

import asyncio
from contextlib import AbstractAsyncContextManager, nullcontext
from weakref import WeakValueDictionary

from ..errors import GatewayError
from ..identity import Caller
from ..services import Services
from ..store.sessions import SessionRow


class Sessions:
    def __init__(self, services: Services) -> None:
        self._table = services.sessions
        self._log = services.log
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

    async def replace_workspace(self, caller: Caller, session_id: str, digest: str) -> None:
        async with self.hold(caller.key, session_id):
            await self._table.save(caller.key, session_id, digest)

    async def delete(self, caller: Caller, session_id: str) -> None:
        """What its tasks did stays on record, with its stored content, for the retention."""
        async with self.hold(caller.key, session_id):
            self.get(caller, session_id)
            await self._log.record("session.deleted", caller.actor, {"session_id": session_id})
            self._table.delete(caller.key, session_id)
