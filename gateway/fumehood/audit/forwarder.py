"""Forwards the log, at least once and in order. It reads from the disk, so no call waits for it."""

import asyncio
import json
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from itertools import accumulate
from pathlib import Path

import structlog

from fumehood_audit import AuditError, Log
from fumehood_audit.query import Query
from fumehood_secrets import replace_file

from ..outbound import in_daemon_thread
from ..settings import SettingsFile
from ..settings.model import AuditSettings
from ..settings.recorded import origin
from .destinations import Send
from .reader import Reader

_BATCH_RECORDS = 1000
_BATCH_BYTES = 500_000
_PAUSE_SECONDS = 1
_LONGEST_PAUSE_SECONDS = 15
_LAST_TRY_SECONDS = 2

_log = structlog.get_logger()


class Forwarder:
    def __init__(
        self,
        log: Log,
        reader: Reader,
        settings: SettingsFile,
        cursors: Path,
        url_of: Callable[[AuditSettings], str | None],
        send: Send,
    ) -> None:
        self._log = log
        self._reader = reader
        self._settings = settings
        self._cursors = cursors
        self._url_of = url_of
        self._send = send
        self._failure: str | None = None
        self._stopping = asyncio.Event()
        self._running = asyncio.create_task(self._run())

    def status(self) -> dict[str, object] | None:
        if not (url := self._url_of(self._settings.current.audit)):
            return None
        waiting = self._log.checkpoint.size - self._read_cursor(url)
        return {"url": origin(url), "waiting": waiting, "failure": self._failure}

    async def close(self) -> None:
        """What is not sent by then goes after the next start."""
        self._stopping.set()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._running, _LAST_TRY_SECONDS)

    async def _run(self) -> None:
        pause = _PAUSE_SECONDS
        while not self._stopping.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), pause)
            try:
                while await self._send_batch():
                    self._failure = None
                pause, self._failure = _PAUSE_SECONDS, None
            except (OSError, ValueError, AuditError, sqlite3.Error) as error:
                if str(error) != self._failure:
                    _log.warning("records are not being forwarded", error=str(error))
                pause, self._failure = min(pause * 2, _LONGEST_PAUSE_SECONDS), str(error)

    async def _send_batch(self) -> bool:
        """Returns whether more is waiting."""
        settings, view = self._settings.current.audit, self._log.view()
        size, url = view.checkpoint.size, self._url_of(settings)
        if not url or (start := self._read_cursor(url)) >= size:
            return False
        entries = await self._reader.find(view, Query(), start, size, _BATCH_RECORDS)
        lengths = accumulate(len(entry.line) for entry in entries)
        entries = entries[: max(1, sum(length <= _BATCH_BYTES for length in lengths))]
        end = entries[-1].seq + 1

        def send() -> None:
            self._send(settings, entries, view.checkpoint if end == size else None)
            self._cursors.mkdir(exist_ok=True)
            cursor = {"version": 1, "url": origin(url), "next": end}
            replace_file(self._cursor_path(url), json.dumps(cursor).encode())

        await in_daemon_thread(send)
        return end < size

    def _read_cursor(self, url: str) -> int:
        """Without a cursor that makes sense, all is sent again."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            position = int(json.loads(self._cursor_path(url).read_bytes())["next"])
            if 0 <= position <= self._log.checkpoint.size:
                return position
        return 0

    def _cursor_path(self, url: str) -> Path:
        return self._cursors / sha256(f"{self._log.verifier} {url}".encode()).hexdigest()[:32]
