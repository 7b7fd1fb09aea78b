"""Reads the log by its index, in a thread of its own, so that no call waits for an auditor."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import structlog

from fumehood_audit import AuditError, Entry, Log, Record, View
from fumehood_audit.index import Index, Wanted
from fumehood_audit.query import Query
from fumehood_audit.tallies import Tallies

from ..store.database import Database
from .evidence import Evidence

_PAGE = 1000
_CATCH_UP_SECONDS = 5

T = TypeVar("T")

_log = structlog.get_logger()


class Reader:
    def __init__(self, log: Log, database: Database, index_path: Path) -> None:
        self._log = log
        self._database = database
        self._index = Index(index_path, log.directory, self._complete)
        self._thread = ThreadPoolExecutor(1, "auditor")

    async def in_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)

    def evidence(self, record: Record) -> Evidence:
        """To be used within `in_thread`."""
        return Evidence(self._database, self.store, record)

    async def find(
        self, view: View, query: Query, start: int, end: int, limit: int, newest_first: bool = False
    ) -> list[Entry]:
        await self._catch_up(view)
        return await self.in_thread(
            lambda: self._index.find(view, query, start, end, limit, newest_first)
        )

    async def find_each(self, view: View, queries: Sequence[Wanted]) -> list[list[Record]]:
        def find() -> list[list[Record]]:
            return [list(map(Entry.parse, found)) for found in self._index.find_each(view, queries)]

        await self._catch_up(view)
        return await self.in_thread(find)

    async def tally(self, view: View, step: int, buckets: range) -> tuple[Tallies, bool]:
        """Also whether they cover the whole log. It does not wait for an index to be built."""

        def tally() -> tuple[Tallies, bool]:
            is_whole = self._index.catch_up(view)
            return self._index.tally(step, buckets), is_whole

        return await self.in_thread(tally)

    async def newest_pages(self, view: View, query: Query, most: int) -> AsyncIterator[list[Entry]]:
        end = view.checkpoint.size
        while most and (page := await self.find(view, query, 0, end, min(most, _PAGE), True)):
            yield page
            end, most = page[-1].seq, most - len(page)

    async def pages(self, view: View, query: Query, start: int = 0) -> AsyncIterator[list[Entry]]:
        """All that match, oldest first."""
        while page := await self.find(view, query, start, view.checkpoint.size, _PAGE):
            yield page
            start = page[-1].seq + 1

    async def keep_up(self) -> None:
        indexed, failure = 0, ""
        while True:
            await asyncio.sleep(_CATCH_UP_SECONDS)
            try:
                if (view := self._log.view()).checkpoint.size > indexed:
                    indexed = view.checkpoint.size
                    await self._catch_up(view)
            except (AuditError, OSError, sqlite3.Error) as error:
                if failure != (failure := str(error)):
                    _log.error("the audit log cannot be indexed", error=failure)

    async def close(self) -> None:
        def close() -> None:
            self._index.close()
            if "store" in vars(self):
                self.store.close()

        await self.in_thread(close)
        self._thread.shutdown()

    @cached_property
    def store(self) -> sqlite3.Connection:
        """The store's database, to be read within `in_thread`."""
        return self._database.reader()

    async def _catch_up(self, view: View) -> None:
        while not await self.in_thread(lambda: self._index.catch_up(view)):
            pass

    def _complete(self, record: Record) -> Record:
        is_whole = record["event"] not in ("task.started", "call.decided", "call.finished")
        return record if is_whole else self.evidence(record).completed()
