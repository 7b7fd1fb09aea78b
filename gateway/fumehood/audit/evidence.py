"""The stored content that records name. It is checked against the digest before it is believed."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256

from fumehood_audit import Record
from fumehood_sandbox import Entry, Workspace

from ..errors import GatewayError
from ..store import manifests
from ..store.contents import Contents
from ..store.database import Database

_SHORTENED = ("arguments", "input", "env")


class Evidence:
    """For use in the auditor's thread, with that thread's own connection."""

    def __init__(self, database: Database, sql: sqlite3.Connection, record: Record) -> None:
        self._record = record
        self._contents = Contents(database, record["actor"]["key"] or "", sql)

    def get(self, digest: str) -> bytes:
        """Raises `GatewayError` if it is past its retention, or is not what the record named."""
        try:
            data = self._contents.get(digest)
        except FileNotFoundError:
            data = b""
        if sha256(data).hexdigest() != digest:
            raise GatewayError("conflict", f"the stored content {digest} was changed")
        return data

    def whole_fields(self) -> Record:
        """The record, with what was shortened put back where it is still stored."""
        record = dict(self._record)
        for name in _SHORTENED:
            with suppress(GatewayError):
                if f"{name}_truncated" in record:
                    record[name] = json.loads(self.get(record[f"{name}_sha256"]))
                    del record[f"{name}_truncated"]
        return record

    def completed(self) -> Record:
        """The same, and with every changed path."""
        record = self.whole_fields()
        with suppress(GatewayError):
            if record.get("changes_total", 0) > len(record.get("changes", ())):
                record["changes"] = [{"path": path} for path, _, _ in self.changes()]
        return record

    def changes(self) -> Iterator[tuple[str, Entry | None, Entry | None]]:
        """Each path that a call changed, with its entry before and after."""
        roots = self._record["workspace_before"], self._record["workspace"]
        pages = [set(manifests.page_digests(self.get, root)) for root in roots]
        before, after = (
            Workspace(
                dict(item for page in own - other for item in manifests.entries(self.get(page)))
            )
            for own, other in (pages, pages[::-1])
        )
        for path, _, _ in after.changes_since(before):
            yield path, before.entries.get(path), after.entries.get(path)
