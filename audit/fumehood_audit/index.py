"""The search index. It is derived from the log, and says only where in the log to look.

What it finds is read from the segments and checked against the signed root. If the index is
missing, damaged or of another log, it is built again.
"""

import json
import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple, TypeVar

from . import layout, tallies
from .errors import VerificationError
from .query import Query, label_terms, terms
from .records import Entry, Record
from .view import View

_VERSION = 2
_BATCH = 2000
_SCHEMA = f"""
CREATE TABLE records (seq INTEGER PRIMARY KEY, time TEXT, segment INT, offset INT, length INT);
CREATE TABLE minutes (minute TEXT PRIMARY KEY, first INT, last INT) WITHOUT ROWID;
CREATE TABLE labels (task_id TEXT PRIMARY KEY, terms TEXT) WITHOUT ROWID;
CREATE VIRTUAL TABLE terms USING fts5(text, content='', columnsize=0, detail=none, tokenize=ascii);
{tallies.SCHEMA}
PRAGMA user_version = {_VERSION};
"""

T = TypeVar("T")
_Place = tuple[int, int, int, int]
"""A record's seq, the first seq of its segment, and its offset and length there."""


class Wanted(NamedTuple):
    query: Query
    limit: int
    newest_first: bool = False


class Index:
    """Blocks, and is used from one thread."""

    def __init__(self, path: Path, log: Path, complete: Callable[[Record], Record]) -> None:
        """`complete` puts back into a record what was too long for it: padding hides nothing."""
        self._path = path
        self._log = log
        self._complete = complete
        self._sql: sqlite3.Connection | None = None
        self._is_checked = False

    def catch_up(self, view: View) -> bool:
        """Index some more of the log. Returns whether all of it now is."""
        return self._mending(lambda sql: self._add_batch(sql, view))

    def find(
        self, view: View, query: Query, start: int, end: int, limit: int, newest_first: bool
    ) -> list[Entry]:
        """Among the records from `start` up to `end`."""

        def attempt(sql: sqlite3.Connection) -> list[Entry]:
            while not self._add_batch(sql, view):
                pass
            last = min(end, view.checkpoint.size) - 1
            entries = self._read(_select(sql, query, start, last, limit, newest_first))
            _check(view, entries)
            return entries

        return self._mending(attempt)

    def find_each(self, view: View, queries: Sequence[Wanted]) -> list[list[Entry]]:
        """The records for each query. One proof covers them all."""

        def attempt(sql: sqlite3.Connection) -> list[list[Entry]]:
            while not self._add_batch(sql, view):
                pass
            last = view.checkpoint.size - 1
            found = [_select(sql, w.query, 0, last, w.limit, w.newest_first) for w in queries]
            entries = self._read(sorted({place for places in found for place in places}))
            _check(view, entries)
            by_seq = {entry.seq: entry for entry in entries}
            return [[by_seq[place[0]] for place in places] for places in found]

        return self._mending(attempt)

    def tally(self, step: int, buckets: range) -> tallies.Tallies:
        """Of as much of the log as is indexed."""
        return self._mending(lambda sql: tallies.read(sql, step, buckets))

    def close(self) -> None:
        if self._sql:
            self._sql.close()
        self._sql, self._is_checked = None, False

    def _mending(self, attempt: Callable[[sqlite3.Connection], T]) -> T:
        try:
            return attempt(self._open())
        except (sqlite3.DatabaseError, _StaleError):
            self.close()
        for suffix in ("", "-wal", "-shm"):
            Path(f"{self._path}{suffix}").unlink(missing_ok=True)
        return attempt(self._open())

    def _open(self) -> sqlite3.Connection:
        if not self._sql:
            self._sql = sql = sqlite3.connect(self._path)
            sql.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")
            if sql.execute("PRAGMA user_version").fetchone()[0] != _VERSION:
                sql.executescript(_SCHEMA)  # which fails on an index of another version
        return self._sql

    def _add_batch(self, sql: sqlite3.Connection, view: View) -> bool:
        query = "SELECT seq, segment, offset, length FROM records ORDER BY seq DESC LIMIT 1"
        last: _Place | None = sql.execute(query).fetchone()
        if last and not self._is_checked and last[0] >= view.checkpoint.size:
            raise _StaleError("the index is of a longer log")
        if last and not self._is_checked:
            _check(view, self._read([last]))
        self._is_checked = True
        wanted = view.checkpoint.size - (last[0] + 1 if last else 0)
        if wanted <= 0:
            return True
        batch = list(islice(self._lines_after(last), min(wanted, _BATCH)))
        if not batch:
            raise VerificationError("the log's last records are missing from the disk")
        view.check(Entry(place[0], line) for place, line in batch)
        with sql:
            self._insert(sql, [(place, json.loads(line)) for place, line in batch])
        return len(batch) == wanted

    def _insert(self, sql: sqlite3.Connection, batch: list[tuple[_Place, Record]]) -> None:
        labels: dict[str | None, str] = {None: ""}
        texts = []
        for (seq, *_), record in batch:
            if (task_id := record.get("task_id")) not in labels:
                labels[task_id] = _labels_of(sql, record)
            texts.append((seq, " ".join([labels[task_id], *terms(self._complete(record))])))
        sql.executemany("INSERT INTO terms (rowid, text) VALUES (?, ?)", texts)
        rows = [(place[0], str(record["time"]), *place[1:]) for place, record in batch]
        sql.executemany("INSERT INTO records VALUES (?, ?, ?, ?, ?)", rows)
        tallies.add(sql, (record for _, record in batch))
        for minute, run in groupby(rows, key=lambda row: row[1][:16]):
            seqs = [row[0] for row in run]
            sql.execute(
                "INSERT INTO minutes VALUES (?, ?, ?) ON CONFLICT (minute) "
                "DO UPDATE SET last = excluded.last",
                (minute, seqs[0], seqs[-1]),
            )

    def _lines_after(self, last: _Place | None) -> Iterator[tuple[_Place, bytes]]:
        seq, first, offset = (last[0] + 1, last[1], last[2] + last[3] + 1) if last else (0, 0, 0)
        for segment in layout.list_segments(self._log):
            if segment.first >= first:
                offset = offset if segment.first == first else 0
                for line in segment.lines(offset):
                    yield (seq, segment.first, offset, len(line) - 1), line[:-1]
                    seq, offset = seq + 1, offset + len(line)

    def _read(self, places: list[_Place]) -> list[Entry]:
        entries = []
        try:
            for first, run in groupby(places, key=lambda place: place[1]):
                with (self._log / layout.segment_name(first)).open("rb", buffering=0) as file:
                    for seq, _, offset, length in run:
                        entries.append(Entry(seq, os.pread(file.fileno(), length, offset)))
        except (OSError, TypeError, ValueError) as error:
            raise _StaleError(f"a segment of the log cannot be read: {error}") from None
        return entries


class _StaleError(VerificationError):
    """The index and the log disagree. If they still do after a rebuild, the log is at fault."""


def _labels_of(sql: sqlite3.Connection, record: Record) -> str:
    """A task's first record has its labels, and the later ones inherit them."""
    task_id = record["task_id"]
    if record["event"] != "task.started":
        found = sql.execute("SELECT terms FROM labels WHERE task_id = ?", [task_id])
        return "".join(text for (text,) in found)
    if text := label_terms(record.get("labels", {})):
        sql.execute("REPLACE INTO labels VALUES (?, ?)", (task_id, text))
    return text


def _check(view: View, entries: list[Entry]) -> None:
    try:
        view.check(entries)
    except VerificationError as error:
        raise _StaleError(error) from None


def _select(
    sql: sqlite3.Connection, query: Query, first: int, last: int, limit: int, newest_first: bool
) -> list[_Place]:
    if query.since or query.until != Query.until:
        # The clock can step back, so time is not sorted by seq. Minutes bound where to look.
        span = "SELECT min(first), max(last) FROM minutes WHERE minute BETWEEN ? AND ?"
        earliest, latest = sql.execute(span, (query.since[:16], query.until[:16])).fetchone()
        if earliest is None:
            return []
        first, last = max(first, earliest), min(last, latest)
    match = " ".join(f'"{term}"' for term in query.terms())
    source, key = (
        ("terms(:match) CROSS JOIN records ON seq = terms.rowid", "terms.rowid")
        if match
        else ("records", "seq")
    )
    found = sql.execute(
        f"SELECT seq, segment, offset, length FROM {source} "  # noqa: S608 - all of it is ours
        f"WHERE {key} BETWEEN :first AND :last AND time >= :since AND time < :until "
        f"ORDER BY {key} {'DESC' if newest_first else 'ASC'} LIMIT :limit",
        {"match": match, "first": first, "last": last, "limit": limit, **vars(query)},
    )
    return found.fetchall()
