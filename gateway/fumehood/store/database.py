"""The SQLite database, and what makes the store durable."""

import os
import shutil
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

from fumehood_audit.disk import sync as sync_data

from ..errors import StartError

FORMAT_VERSION = 3
"""`schema/N.sql` makes format N of the one before it."""


class Database:
    """Written from the event loop, in transactions that never span an `await`.

    A commit reaches the kernel, and so survives the gateway's death. It survives a power cut once
    `sync` has run, which the audit log's thread does before each commit of its own. Whatever a
    record refers to is thus durable before the record, and one fsync serves many tasks.
    """

    def __init__(self, directory: Path) -> None:
        self.files = directory / "contents"
        self.scratch = directory / "scratch"
        shutil.rmtree(self.scratch, ignore_errors=True)
        for folder in (directory, self.files, self.scratch):
            folder.mkdir(mode=0o700, exist_ok=True)
        self._path = directory / "store.sqlite"
        try:
            self.sql = self._open()
        except sqlite3.Error as error:
            raise StartError(f"cannot open {self._path}: {error}") from None
        self._wal = os.open(f"{self._path}-wal", os.O_RDONLY)
        self._folder = os.open(self.files, os.O_RDONLY)
        self._syncing = threading.Lock()
        self._commits = self._synced_commits = 0

    @contextmanager
    def transaction(self, is_vital: bool = True) -> Iterator[sqlite3.Connection]:
        """One that is not vital causes no fsync, and becomes durable with the next that does."""
        with self.sql:
            yield self.sql
        self._commits += is_vital

    @property
    def failure(self) -> str | None:
        is_full = shutil.disk_usage(self.files).free < 1 << 20
        return "the data directory's disk is full" if is_full else None

    def sync(self) -> None:
        """Blocks, so it is called from a thread."""
        with self._syncing:
            commits = self._commits
            if commits != self._synced_commits:
                sync_data(self._wal)
            self._synced_commits = commits

    def sync_file_names(self) -> None:
        os.fsync(self._folder)

    def reader(self) -> sqlite3.Connection:
        """A connection for a long read in another thread."""
        return sqlite3.connect(f"{self._path.as_uri()}?mode=ro", uri=True, check_same_thread=False)

    def close(self) -> None:
        self.sql.close()
        os.close(self._wal)
        os.close(self._folder)

    def _open(self) -> sqlite3.Connection:
        sql = sqlite3.connect(self._path)
        sql.row_factory = sqlite3.Row
        version = sql.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            raise StartError(f"{self._path} is from a later release; upgrade fumehood")
        sql.executescript(
            "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;"
            "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 4000;"
            "PRAGMA journal_size_limit = 33554432;"
        )
        steps = range(version + 1, FORMAT_VERSION + 1)
        schema = "".join((files(__package__) / f"schema/{n}.sql").read_text() for n in steps)
        sql.executescript(f"BEGIN; {schema} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;")
        return sql
