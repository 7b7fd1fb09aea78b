"""Uploads and downloads. Each is on record before it takes effect."""

import asyncio
import tempfile
from collections import defaultdict
from collections.abc import AsyncIterable, Iterable, Iterator, Mapping

from fumehood_sandbox import Entry, Workspace
from fumehood_sdk import tar

from ..errors import GatewayError
from ..identity import Caller
from ..services import Services
from ..store import manifests
from ..store.contents import Contents
from ..store.tasks import TaskRow
from .archive import Archive, too_large
from .artifact_facts import facts_of
from .uploads import from_source

_TAR_OVERHEAD = 512 << 20  # headers and padding, for as many files as a workspace holds
_READ_AT_ONCE_PER_KEY = 2  # or one key's archives could take every thread


class Transfers:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._reading: dict[str, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(_READ_AT_ONCE_PER_KEY)
        )

    async def upload(
        self,
        caller: Caller,
        chunks: AsyncIterable[bytes],
        source: str | None,
        session_id: str | None = None,
    ) -> dict[str, object]:
        caller.require("submitter")
        services, limits = self._services, self._services.settings.current.limits
        contents, most_bytes = Contents(services.database, caller.key), limits.upload_mb << 20
        await services.log.require()
        contents.check_room(limits.storage_mb_per_key)
        weight = 1 + limits.queue_per_key // 16
        services.queue.admit(caller.key, weight)
        try:
            with tempfile.TemporaryFile(dir=services.database.scratch) as spool:
                async for chunk in chunks:
                    if spool.tell() + len(chunk) > most_bytes + min(most_bytes, _TAR_OVERHEAD):
                        raise too_large(most_bytes)
                    spool.write(chunk)
                spool.seek(0)
                async with self._reading[caller.key]:
                    archive = await asyncio.to_thread(Archive, spool, most_bytes)
                    contents.check_room(limits.storage_mb_per_key, archive.size)
                    workspace = from_source(await archive.store(contents), source)
        finally:
            services.queue.dismiss(caller.key, weight)
        digest = manifests.save(contents, workspace, source=source)
        size = {"files": len(workspace.entries), "bytes": archive.size}
        await self._record(caller, "uploaded", session_id=session_id, workspace=digest, **size)
        return {"upload": digest, **size}

    def load(self, owner: str, digest: str) -> Workspace:
        """What can be downloaded of it."""
        return manifests.load(Contents(self._services.database, owner), digest).without_home

    async def download_workspace(
        self, caller: Caller, session_id: str, entries: Mapping[str, Entry]
    ) -> Iterator[bytes]:
        await self._record(caller, "downloaded", session_id=session_id, files=len(entries))
        return self._pack(caller.key, entries, {})

    async def download_artifacts(
        self, caller: Caller, row: TaskRow, entries: Mapping[str, Entry]
    ) -> Iterator[bytes]:
        facts = await asyncio.to_thread(facts_of, self._services.database, row, entries)
        await self._record(caller, "downloaded", task_id=row.id, files=len(entries))
        return self._pack(row.key, entries, facts)

    async def download_file(
        self, caller: Caller, owner: str, entries: Mapping[str, Entry], path: str, **source: object
    ) -> Iterator[bytes]:
        entry = entries.get(path)
        if not entry or entry.kind != "file":
            raise GatewayError("not_found", "there is no file at that path; links are not followed")
        await self._record(caller, "downloaded", **source, path=path, sha256=entry.reference)
        return Contents(self._services.database, owner).read(entry.reference)

    def _pack(
        self, owner: str, entries: Mapping[str, Entry], comments: Mapping[str, str]
    ) -> Iterator[bytes]:
        items = sorted(entries.items())
        files = Contents(self._services.database, owner).read_files(entry for _, entry in items)
        return tar.pack(map(_member, items, files, (comments.get(path, "") for path, _ in items)))

    async def _record(self, caller: Caller, what: str, **fields: object) -> None:
        await self._services.log.record(f"workspace.{what}", caller.actor, fields)


def _member(item: tuple[str, Entry], chunks: Iterable[bytes], comment: str) -> tar.Member:
    path, entry = item
    target = entry.reference if entry.kind == "link" else ""
    return tar.Member(
        path, entry.kind, entry.mode, entry.size, entry.mtime_ns, chunks, target, comment
    )
