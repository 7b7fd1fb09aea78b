"""Makes a backup while the gateway serves. The master key is never in the data directory."""

import asyncio
import json
import os
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from fumehood_audit import Checkpoint, layout
from fumehood_sdk import tar
from fumehood_sdk.upload import read_chunks

from ..datadir import DataDir
from ..identity import Caller
from ..rules.files import plugin_files
from ..services import Services
from . import FORMAT_VERSION, SEAL


async def create_backup(services: Services, datadir: DataDir, caller: Caller) -> Iterator[bytes]:
    """It holds the log and every task, and also the keys, so it takes both roles."""
    caller.require("admin")
    caller.require("auditor")
    await services.log.record("backup.created", caller.actor, {})
    with ExitStack() as stack:
        stage = Path(
            stack.enter_context(tempfile.TemporaryDirectory(dir=services.database.scratch))
        )
        snapshot = stack.enter_context(closing(services.database.reader()))

        # One turn of the loop, and so one moment: all else follows the log that it then had.
        checkpoint = services.log.checkpoint
        snapshot.execute("BEGIN")
        snapshot.execute("SELECT count(*) FROM known").fetchall()
        members = [_in_memory(datadir, path) for path in _configuration(datadir)]
        for file in services.database.files.iterdir():
            os.link(file, stage / file.name)  # which the collector cannot take away
            members.append(_on_disk(stage / file.name, f"store/contents/{file.name}"))

        members.append(await asyncio.to_thread(_copy_database, snapshot, stage))
        members += await asyncio.to_thread(_logs, datadir, services.log.verifier.name, checkpoint)
        seal = {"version": FORMAT_VERSION, "files": len(members)}
        members.append(_member(SEAL, json.dumps(seal).encode()))
        return _pack(members, stack.pop_all())


def _pack(members: list[tar.Member], cleanup: ExitStack) -> Iterator[bytes]:
    with cleanup:
        yield from tar.pack(members)


def _configuration(datadir: DataDir) -> list[Path]:
    plugins = [datadir.root / name for name in plugin_files(datadir)]
    return [
        path
        for path in (datadir.settings, datadir.policy, datadir.secrets, *plugins)
        if path.exists()
    ]


def _copy_database(snapshot: sqlite3.Connection, stage: Path) -> tar.Member:
    with closing(sqlite3.connect(stage / "store.sqlite")) as copy:
        snapshot.backup(copy)
    snapshot.rollback()
    return _on_disk(stage / "store.sqlite", "store/store.sqlite")


def _logs(datadir: DataDir, name: str, checkpoint: Checkpoint) -> list[tar.Member]:
    folder = datadir.earlier_log(name).relative_to(datadir.root)
    members = [_member(f"{folder}/{layout.CHECKPOINT}", checkpoint.note.encode())]
    for segment in layout.segments_up_to(datadir.audit, checkpoint.size):
        members.append(_on_disk(segment.path, f"{folder}/{segment.path.name}", segment.size))
    for piece in (datadir.audit / layout.SET_ASIDE).glob("[0-9]*"):
        members.append(_on_disk(piece, f"{folder}/{layout.SET_ASIDE}/{piece.name}"))
    earlier = [path for path in datadir.earlier_logs.rglob("*") if path.is_file()]
    return members + [_on_disk(path, str(path.relative_to(datadir.root))) for path in earlier]


def _in_memory(datadir: DataDir, path: Path) -> tar.Member:
    return _member(str(path.relative_to(datadir.root)), path.read_bytes())


def _member(name: str, data: bytes) -> tar.Member:
    return tar.Member(name, "file", 0o600, len(data), time.time_ns(), [data])


def _on_disk(path: Path, name: str, size: int | None = None) -> tar.Member:
    size = path.stat().st_size if size is None else size
    return tar.Member(name, "file", 0o600, size, time.time_ns(), read_chunks(path, size))
