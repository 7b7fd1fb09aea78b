import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from fumehood_audit import Actor, Log

from ..identity import Caller


class Ledger:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._lock = asyncio.Lock()

    @asynccontextmanager
    async def open_to(self, caller: Caller) -> AsyncIterator[None]:
        """One change at a time, so that what was validated still holds when it is made."""
        caller.require("admin")
        async with self._lock:
            await self._log.require()
            yield

    async def make(
        self, change: Callable[[], None], event: str, actor: Actor, **fields: object
    ) -> None:
        entry = self._log.append(event, actor, fields)
        try:
            await self._log.commit(entry)
            change()
        except BaseException as error:
            self._log.append("change.failed", actor, {"change": entry.seq, "reason": str(error)})
            raise
