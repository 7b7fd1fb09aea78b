"""Failed sign-ins. Anyone can cause them, so each is counted but few become records."""

import asyncio
from collections import Counter

from fumehood_audit import GATEWAY, Actor, Log

from ..errors import GatewayError

_WINDOW_SECONDS = 10
_FAILURES_PER_WINDOW = 100  # of one address with one credential
_COUNTED_SOURCES = 10_000
_SOURCES_PER_WINDOW = 8

_Source = tuple[str | None, str | None, str | None, str]
_OTHERS: _Source = (None, None, None, "further sources")


class Failures:
    """A source's first failure in a window is recorded at once, and the rest as one count."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._repeats: Counter[_Source] = Counter()
        self._counts: Counter[tuple[str | None, str | None]] = Counter()
        self._window: asyncio.TimerHandle | None = None

    def check_rate(self, actor: Actor) -> None:
        """By credential too, so that a stranger cannot shut out those who share its address."""
        if self._counts[actor["address"], actor["credential"]] > _FAILURES_PER_WINDOW:
            message = f"too many failed sign-ins; check the key, and wait {_WINDOW_SECONDS} s"
            raise GatewayError("busy", message)

    def note(self, actor: Actor, reason: str) -> None:
        if (who := (actor["address"], actor["credential"])) in self._counts or len(
            self._counts
        ) < _COUNTED_SOURCES:
            self._counts[who] += 1
        source = (actor["key"], actor["credential"], actor["address"], reason)
        # A flood of guesses must not hide the use of a revoked token, so those have their own room.
        room = _SOURCES_PER_WINDOW * (2 if actor["key"] else 1)
        if source in self._repeats:
            self._repeats[source] += 1
        elif len(self._repeats) >= room or self._log.failure:
            self._repeats[_OTHERS] += 1
        else:
            self._repeats[source] = 0
            self._record(source, 1)
        if not self._window:
            self._window = asyncio.get_running_loop().call_later(_WINDOW_SECONDS, self._end_window)

    def flush(self) -> None:
        for source, count in self._repeats.items():
            if count:
                self._record(source, count)
        self._repeats.clear()

    def _end_window(self) -> None:
        self._window = None
        self._counts.clear()
        self.flush()

    def _record(self, source: _Source, count: int) -> None:
        key, credential, address, reason = source
        actor = Actor(key=key, credential=credential, address=address) if address else GATEWAY
        self._log.append("sign_in.failed", actor, {"reason": reason, "count": count})
