"""The tables of tasks and their events."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_json

from ..clock import timestamp
from ..tasks.events import Event
from .database import Database


@dataclass(frozen=True, slots=True)
class TaskRow:
    id: str
    key: str
    session_id: str | None
    labels: dict[str, str]
    artifacts: list[str]
    idempotency_key: str | None
    body_digest: str | None
    created: str
    finished: str | None = None
    status: str = "running"
    workspace: str | None = None
    open_seq: int | None = None


class TaskTable:
    def __init__(self, database: Database, reader: sqlite3.Connection | None = None) -> None:
        """Another thread can read too, if it brings a connection of its own."""
        self._reader = reader or database.sql
        self._database = database

    def add(self, row: TaskRow) -> None:
        values = (getattr(row, column) for column in TaskRow.__slots__)
        with self._database.transaction(is_vital=row.idempotency_key is not None) as sql:
            sql.execute(
                "INSERT INTO tasks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                [json.dumps(v) if isinstance(v, dict | list) else v for v in values],
            )
            sql.execute("UPDATE known SET seq = ?", [row.open_seq])

    def known_seq(self) -> int:
        return int(self._database.sql.execute("SELECT seq FROM known").fetchone()[0])

    def note_known_seq(self, seq: int) -> None:
        with self._database.transaction(is_vital=False) as sql:
            sql.execute("UPDATE known SET seq = ?", [seq])

    def add_events(self, row: TaskRow, events: Sequence[Event]) -> None:
        if events:
            with self._database.transaction(is_vital=False):
                self._insert_events(row, events)

    def finish(
        self,
        row: TaskRow,
        events: Sequence[Event],
        status: str,
        workspace: str | None,
        is_on_record: bool,
    ) -> None:
        """Unless its last record is durable, the next start looks the task up in the log."""
        with self._database.transaction(is_vital=False) as sql:
            self._insert_events(row, events)
            sql.execute(
                "UPDATE tasks SET finished = ?, status = ?, workspace = ?, open_seq = ? "
                "WHERE id = ?",
                (timestamp(), status, workspace, None if is_on_record else row.open_seq, row.id),
            )

    def settle(self, row: TaskRow) -> None:
        with self._database.transaction(is_vital=False) as sql:
            sql.execute("UPDATE tasks SET open_seq = NULL WHERE id = ?", [row.id])

    def get(self, task_id: str) -> TaskRow | None:
        return next(self._select("id = ?", task_id), None)

    def by_idempotency_key(self, key: str, idempotency_key: str) -> TaskRow | None:
        return next(self._select("key = ? AND idempotency_key = ?", key, idempotency_key), None)

    def unsettled(self) -> list[TaskRow]:
        return list(self._select("open_seq IS NOT NULL"))

    def earlier_with_artifacts(self, row: TaskRow, limit: int) -> list[TaskRow]:
        """The latest tasks of its session, before it, that offered any."""
        where = (
            "session_id = ? AND +key = ? AND artifacts != '[]' "  # the + picks the session's index
            "AND rowid < (SELECT rowid FROM tasks WHERE id = ?) ORDER BY rowid DESC LIMIT ?"
        )
        return list(self._select(where, row.session_id, row.key, row.id, limit))

    def newest(
        self,
        limit: int,
        before: str | None,
        created: tuple[str | None, str | None] = (None, None),
        /,
        **equal: str | None,
    ) -> list[TaskRow]:
        """`equal` names columns, and comes from our code; the values are the caller's."""
        wanted = {f"{column} = ?": value for column, value in equal.items() if value is not None}
        for test, time in zip(("created >= ?", "created < ?"), created, strict=True):
            if time:
                wanted[test] = f"{time[:23]}Z"  # as the column has it, to the millisecond
        if before:
            wanted["rowid < (SELECT rowid FROM tasks WHERE id = ?)"] = before
        where = f"{' AND '.join(wanted) or 1} ORDER BY rowid DESC LIMIT ?"
        return list(self._select(where, *wanted.values(), limit))

    def events(self, task_id: str) -> Iterator[Event]:
        sql = self._reader
        runs = "SELECT rowid FROM events WHERE task_id = ? ORDER BY rowid"
        for run in sql.execute(runs, [task_id]).fetchall():
            for (data,) in sql.execute("SELECT data FROM events WHERE rowid = ?", run).fetchall():
                yield from (Event(*fields) for fields in json.loads(data))

    def _insert_events(self, row: TaskRow, events: Sequence[Event]) -> None:
        query = "INSERT INTO events VALUES (?, ?, ?)"
        self._database.sql.execute(query, (row.id, row.key, to_json(events)))

    def _select(self, where: str, *values: Any) -> Iterator[TaskRow]:
        query = f"SELECT * FROM tasks WHERE {where}"  # noqa: S608
        for found in self._reader.execute(query, values).fetchall():
            row = dict(zip(TaskRow.__slots__, found, strict=True))
            lists = {column: json.loads(row[column]) for column in ("labels", "artifacts")}
            yield TaskRow(**row | lists)
