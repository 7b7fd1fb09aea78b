"""One key's stored content, by SHA-256: arguments, outputs, files and manifests."""

import asyncio
import json
import os
import sqlite3
import tempfile
import time
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator
from hashlib import sha256
from itertools import islice
from pathlib import Path

from fumehood_sandbox import Entry

from ..errors import GatewayError
from .database import Database

EMPTY = sha256().hexdigest()

_CHUNK = 1 << 18
_LARGEST_ROW = 1 << 20
_SMALL_FILE = 1 << 16
_FILES_PER_QUERY = 64


class Contents:
    """One user's handle on the store. Small writes gather in it until `flush`.

    A key that knows a digest learns nothing from it about another key's content: each key has its
    own rows and files.
    """

    def __init__(
        self, database: Database, key: str, reader: sqlite3.Connection | None = None
    ) -> None:
        """Another thread can read too, if it brings a connection of its own."""
        self._reader = reader or database.sql
        self._database = database
        self._key = key
        self._rows: list[tuple[str, str, int, int, bool, bytes | None]] = []
        self._weight = 0

    def put(self, data: bytes, is_manifest: bool = False) -> str:
        digest = sha256(data).hexdigest()
        if data:
            self._add(digest, len(data), is_manifest, data)
        return digest

    async def write(self, chunks: AsyncIterable[bytes]) -> str:
        start, rest = b"", aiter(chunks)
        async for chunk in rest:
            start += chunk
            if len(start) > _LARGEST_ROW:
                return await self._write_file(start, rest)
        return self.put(start)

    def flush(self) -> None:
        rows, self._rows, self._weight = self._rows, [], 0
        if rows:
            with self._database.transaction() as sql:
                sql.executemany(
                    "INSERT INTO contents VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (key, digest) "
                    "DO UPDATE SET used = excluded.used, "
                    "is_manifest = is_manifest OR excluded.is_manifest "
                    "WHERE used < excluded.used OR is_manifest < excluded.is_manifest",
                    rows,
                )

    def read(self, digest: str) -> Iterator[bytes]:
        if digest == EMPTY:
            return
        query = "SELECT data FROM contents WHERE key = ? AND digest = ?"
        row = self._reader.execute(query, (self._key, digest)).fetchone()
        if not row:
            raise GatewayError("not_found", f"content {digest} is not stored, or no longer")
        if row[0] is not None:
            yield row[0]
            return
        with file_path(self._database, self._key, digest).open("rb", buffering=0) as file:
            while chunk := file.read(_CHUNK):
                yield chunk

    def read_files(self, entries: Iterable[Entry]) -> Iterator[Iterable[bytes]]:
        """Small files are fetched many to a query."""
        remaining = iter(entries)
        while batch := list(islice(remaining, _FILES_PER_QUERY)):
            small = [entry.reference for entry in batch if 0 < entry.size <= _SMALL_FILE]
            rows = self._reader.execute(
                "SELECT digest, data FROM contents WHERE key = ? AND digest IN "
                "(SELECT value FROM json_each(?))",
                (self._key, json.dumps(small)),
            )
            found = {digest: [data] for digest, data in rows}
            for entry in batch:
                yield (
                    (found.get(entry.reference) or self.read(entry.reference)) if entry.size else ()
                )

    def get(self, digest: str) -> bytes:
        return b"".join(self.read(digest))

    def is_manifest(self, digest: str) -> bool:
        query = "SELECT 1 FROM contents WHERE key = ? AND digest = ? AND is_manifest"
        return bool(self._reader.execute(query, (self._key, digest)).fetchone())

    def check_room(self, quota_mb: int, more: int = 0) -> None:
        row = self._reader.execute("SELECT bytes FROM usage WHERE key = ?", [self._key])
        if sum(used for (used,) in row) + more >= quota_mb << 20:
            raise GatewayError(
                "storage_full",
                f"the key {self._key} has no room left in its {quota_mb} MB of storage. An admin "
                "can raise limits.storage_mb_per_key, or shorten limits.retention_days",
            )

    def _add(self, digest: str, size: int, is_manifest: bool, data: bytes | None) -> None:
        self._rows.append((self._key, digest, size, int(time.time()) + 1, is_manifest, data))
        self._weight += size + 1024
        if self._weight > _LARGEST_ROW:
            self.flush()

    async def _write_file(self, start: bytes, rest: AsyncIterator[bytes]) -> str:
        digest = sha256(start)
        descriptor, draft = tempfile.mkstemp(dir=self._database.scratch)
        try:
            with open(descriptor, "wb") as file:  # noqa: ASYNC230 - to the page cache
                size = file.write(start)
                async for chunk in rest:
                    digest.update(chunk)
                    size += file.write(chunk)
                    await asyncio.sleep(0)
                file.flush()
                await asyncio.to_thread(os.fsync, descriptor)
            # Row and file appear in one turn of the loop, so the collector sees both or neither.
            os.replace(draft, file_path(self._database, self._key, digest.hexdigest()))
            self._add(digest.hexdigest(), size, False, None)
        finally:
            Path(draft).unlink(missing_ok=True)  # noqa: ASYNC240
        await asyncio.to_thread(self._database.sync_file_names)
        return digest.hexdigest()


def file_path(database: Database, key: str, digest: str) -> Path:
    return database.files / f"{key}.{digest}"
