import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from fumehood_audit import Actor, Log

from ..errors import GatewayError
from ..identity import Caller
from ..screening import Screen

_HOLDS_VALUE = (
    "a setting, a rule or a name cannot hold the value of a stored secret, as those are not "
    "encrypted and go on record. Give the secret's name instead"
)


class Ledger:
    def __init__(self, log: Log, screen: Screen) -> None:
        self._log = log
        self._screen = screen
        self._lock = asyncio.Lock()

    @asynccontextmanager
    async def open_to(self, caller: Caller, *given: object) -> AsyncIterator[None]:
        """One change at a time, so that what was validated still holds when it is made.

        What the caller has `given` is screened first, as another refusal may quote it.
        """
        caller.require("admin")
        async with self._lock:
            await self._log.require()
            if await self._screen.find(given):
                raise GatewayError("invalid_request", _HOLDS_VALUE)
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
