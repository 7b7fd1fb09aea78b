"""Removes what is older than the retention. The audit log itself is never touched."""

import asyncio
import os
import sqlite3
from collections.abc import Iterable
from contextlib import closing

from ..clock import timestamp
from . import manifests
from .contents import file_path
from .database import Database
from .sessions import SessionTable

_BATCH = 100


async def collect_garbage(database: Database, cutoff: float) -> dict[str, int]:
    """Content stays while it was stored after `cutoff`, or is part of a workspace that stays.

    The search runs in a thread on a snapshot. What is used meanwhile gets a newer time, so each
    deletion tests the time again.
    """
    tasks, sessions, contents = await asyncio.to_thread(_find_garbage, database, cutoff)
    for count, (task_id,) in enumerate(tasks):
        with database.transaction() as sql:
            sql.execute("DELETE FROM events WHERE task_id = ?", [task_id])
            sql.execute("DELETE FROM tasks WHERE id = ?", [task_id])
        await _pause(database, count)
    table = SessionTable(database)
    for count, (key, session_id) in enumerate(sessions):
        if (row := table.get(key, session_id)) and row.used < timestamp(cutoff):
            table.delete(key, session_id)
        await _pause(database, count)
    for count, (key, digest) in enumerate(contents):
        with database.transaction() as sql:
            query = "DELETE FROM contents WHERE key = ? AND digest = ? AND used < ?"
            is_deleted = sql.execute(query, (key, digest, cutoff)).rowcount
        if is_deleted:
            file_path(database, key, digest).unlink(missing_ok=True)
        await _pause(database, count)
    orphans = await _remove_orphans(database, cutoff)
    await _pause(database, 0)
    return {"tasks": len(tasks), "sessions": len(sessions), "contents": len(contents) + orphans}


async def _remove_orphans(database: Database, cutoff: float) -> int:
    """A crash can leave a large file whose row was never committed."""
    removed = 0
    for count, name in enumerate(await asyncio.to_thread(os.listdir, database.files)):
        key, _, digest = name.rpartition(".")
        query, path = "SELECT 1 FROM contents WHERE key = ? AND digest = ?", database.files / name
        has_row = database.sql.execute(query, (key, digest)).fetchone()
        if not has_row and path.is_file() and path.stat().st_mtime < cutoff:
            path.unlink()
            removed += 1
        await _pause(database, count + 1)
    return removed


async def _pause(database: Database, count: int) -> None:
    if count % _BATCH == 0:
        database.sql.executescript("PRAGMA incremental_vacuum")
        await asyncio.sleep(0)


def _find_garbage(database: Database, cutoff: float) -> list[list[tuple[str, ...]]]:
    with closing(database.reader()) as sql:
        sql.execute("BEGIN")
        old = [timestamp(cutoff)]
        tasks = sql.execute("SELECT id FROM tasks WHERE finished < ? AND open_seq IS NULL", old)
        sessions = sql.execute("SELECT key, id FROM sessions WHERE used < ?", old)
        garbage = set(sql.execute("SELECT key, digest FROM contents WHERE used < ?", [cutoff]))
        # An expired session's workspace goes at the next pass, by when the session is surely gone.
        roots = sql.execute(
            "SELECT key, workspace FROM sessions UNION "
            "SELECT key, digest FROM contents WHERE is_manifest AND used >= ?",
            [cutoff],
        )
        if garbage:
            _spare(sql, roots, garbage)
        return [tasks.fetchall(), sessions.fetchall(), list(garbage)]


def _spare(
    sql: sqlite3.Connection, roots: Iterable[tuple[str, str]], garbage: set[tuple[str, str]]
) -> None:
    def get(digest: str) -> bytes:
        query = "SELECT data FROM contents WHERE key = ? AND digest = ?"
        row = sql.execute(query, (key, digest)).fetchone()
        # An expired upload that a task named during the last pass has lost its pages.
        return bytes(row[0]) if row else b"[]"

    seen = set()
    for key, root in roots:
        garbage.discard((key, root))
        for page in manifests.page_digests(get, root):
            if (key, page) not in seen:
                seen.add((key, page))
                garbage.discard((key, page))
                garbage -= {(key, entry.reference) for _, entry in manifests.entries(get(page))}
