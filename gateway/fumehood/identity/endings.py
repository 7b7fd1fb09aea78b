"""Nothing outlives the credential that began it: no task, stream, socket or approval."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

from ..errors import GatewayError
from .caller import LOCAL_SOCKET, Caller
from .keys import Keys

_LONGEST_WAIT_SECONDS = 60  # the wall clock can jump, as it does after a suspend


class Endings:
    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        self._events: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)
        self._keys_changed = asyncio.Event()

    def reason(self, caller: Caller) -> str | None:
        """Why the caller's credential is no longer good, or None while it is."""
        return self._reason(caller.credential)

    def check(self, caller: Caller) -> None:
        """For a request that was authenticated before it had all arrived."""
        if reason := self.reason(caller):
            raise GatewayError("unauthenticated", f"{reason}; ask an admin for a new token")

    def event(self, caller: Caller) -> asyncio.Event:
        """It is set when the caller's credential ends."""
        event = self._events[caller.credential]
        if self.reason(caller):
            event.set()
        return event

    def note_change(self) -> None:
        self._keys_changed.set()

    async def watch(self, end_work: Callable[[], None]) -> None:
        """Calls `end_work` whenever a credential may have ended, by a change or by its time."""
        while True:
            self._keys_changed.clear()
            seconds = self._seconds_to_next_expiry()
            end_work()
            for access_key in list(filter(self._reason, self._events)):
                self._events.pop(access_key).set()
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._keys_changed.wait()

    def _reason(self, access_key: str) -> str | None:
        if access_key == LOCAL_SOCKET:
            return None
        key, credential = self._keys.by_access_key[access_key]
        if key.revoked:
            return "the key was revoked"
        if not credential.has_expired:
            return None
        is_current = credential == key.credentials[-1]
        return "the token has expired" if is_current else "the key was rotated"

    def _seconds_to_next_expiry(self) -> float:
        waits = [
            datetime.fromisoformat(credential.expires).timestamp() - time.time()
            for _, credential in self._keys.by_access_key.values()
            if credential.expires and not credential.has_expired
        ]
        return min([*waits, _LONGEST_WAIT_SECONDS])
