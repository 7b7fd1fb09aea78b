"""The tables of sessions and their conversations. Two keys may each have a session of one name."""

import asyncio
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_json

from ..clock import timestamp
from .database import Database


@dataclass(frozen=True, slots=True)
class SessionRow:
    id: str
    created: str
    used: str
    workspace: str


class SessionTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, key: str, session_id: str) -> SessionRow | None:
        return next((row for row in self.page(key, session_id, 1) if row.id == session_id), None)

    def page(self, key: str, first: str, limit: int) -> list[SessionRow]:
        query = (
            "SELECT id, created, used, workspace FROM sessions WHERE key = ? AND id >= ? "
            "ORDER BY id LIMIT ?"
        )
        return [SessionRow(*row) for row in self._database.sql.execute(query, (key, first, limit))]

    async def save(
        self, key: str, session_id: str, workspace: str, new_messages: Sequence[Any] = ()
    ) -> None:
        """Durable on return."""
        now = timestamp()
        with self._database.transaction() as sql:
            sql.execute(
                "INSERT INTO sessions VALUES (?, ?, ?, ?, ?) ON CONFLICT (key, id) "
                "DO UPDATE SET used = excluded.used, workspace = excluded.workspace",
                (key, session_id, now, now, workspace),
            )
            rows = [(key, session_id, to_json(message)) for message in new_messages]
            sql.executemany("INSERT INTO messages VALUES (?, ?, ?)", rows)
        await asyncio.to_thread(self._database.sync)

    def newest_messages(self, key: str, session_id: str, most_bytes: int) -> Iterator[Any]:
        """Newest first, until that many bytes have been read."""
        query = "SELECT data FROM messages WHERE key = ? AND session_id = ? ORDER BY rowid DESC"
        for (data,) in self._database.sql.execute(query, (key, session_id)):
            yield json.loads(data)
            if (most_bytes := most_bytes - len(data)) < 0:
                return

    def delete(self, key: str, session_id: str) -> None:
        with self._database.transaction() as sql:
            sql.execute("DELETE FROM sessions WHERE key = ? AND id = ?", (key, session_id))
            sql.execute("DELETE FROM messages WHERE key = ? AND session_id = ?", (key, session_id))
