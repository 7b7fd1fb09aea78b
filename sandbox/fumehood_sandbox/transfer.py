"""Streams a workspace into a container, and takes back what changed."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import NamedTuple

from .channel import Channel, encode, unexpected
from .errors import ChannelError, WorkspaceError
from .profile import MAX_FILES
from .runner import wire
from .workspace import Contents, Entry, Workspace, check_count, is_in_home

_MAX_SKIPPED = 100
_MAX_TIME_NS = (1 << 63) - 1
_FRAMES_PER_TURN = 256


class Skipped(NamedTuple):
    path: str
    reason: str


@dataclass(frozen=True)
class Report:
    workspace: Workspace
    skipped: list[Skipped]


async def seed(channel: Channel, workspace: Workspace, contents: Contents) -> None:
    pieces: list[tuple[object, ...]] = []
    weight = 0
    items = sorted(workspace.entries.items())
    for (path, entry), chunks in zip(items, contents.read_files(e for _, e in items), strict=True):
        offset = 0
        for data in chunks if entry.size else [b""]:
            pieces.append((path.encode(), *entry[:5], offset, data))
            offset += len(data)
            weight += len(data) + 1024
            if weight >= wire.CHUNK_SIZE:
                channel.send(wire.SEED, encode(pieces))
                pieces, weight = [], 0
                await channel.drain()
                await asyncio.sleep(0)
    if pieces:
        channel.send(wire.SEED, encode(pieces))
    if items:
        channel.send(wire.SEEDED)


async def collect(
    channel: Channel, before: Workspace, contents: Contents, room: int, takes_home: bool = True
) -> Report:
    """Digests are computed here, from the bytes that arrive, and never taken on trust."""
    changes: dict[str, Entry | None] = {}
    skipped: list[Skipped] = []
    path_bytes = 0
    try:
        for count in range(2 * MAX_FILES + 1):  # each entry may be removed, and as many added
            kind, payload = await channel.receive()
            if kind == wire.DONE:
                return Report(before.updated(changes), skipped)
            name, *fields = payload.split(b"\0", 5)
            if kind == wire.SKIPPED:
                path, reason = name[:500].decode(errors="backslashreplace"), fields[0][:200]
                skipped += [Skipped(path, reason.decode())][: _MAX_SKIPPED - len(skipped)]
                continue
            check_count(0, path_bytes := path_bytes + len(payload) // 2)
            if is_in_home(path := name.decode()) and not takes_home:
                raise ValueError("it names a file in HOME, which this call does not keep")
            entry = _parse(kind, fields, old := before.entries.get(path))
            if entry and entry.kind == "file" and not entry.reference:
                if (room := room - entry.size) < 0:
                    raise ValueError("more bytes than the workspace holds")
                entry = entry._replace(reference=await contents.write(_data(channel, entry.size)))
            changes[path] = entry and entry.in_place_of(old)
            if count % _FRAMES_PER_TURN == _FRAMES_PER_TURN - 1:
                await asyncio.sleep(0)
        raise ValueError("more entries than the workspace holds")
    except (ValueError, IndexError, WorkspaceError) as error:
        raise ChannelError(f"the container's report of its files is invalid: {error}") from None


def _parse(kind: int, fields: list[bytes], old: Entry | None) -> Entry | None:
    match kind, fields:
        case wire.REMOVED, []:
            return None
        case wire.TOUCHED, [mode, mtime_ns] if old and old.kind == "file":
            return old._replace(mode=int(mode) & 0o777, mtime_ns=_time(mtime_ns))
        case wire.ENTRY, [b"file", mode, size, mtime_ns, _] if int(size) >= 0:
            return Entry("file", int(mode) & 0o777, int(size), _time(mtime_ns))
        case wire.ENTRY, [b"dir", mode, _, mtime_ns, _]:
            return Entry("dir", int(mode) & 0o777, mtime_ns=_time(mtime_ns))
        case wire.ENTRY, [b"link", _, _, mtime_ns, target]:
            return Entry("link", 0o777, mtime_ns=_time(mtime_ns), reference=target.decode())
    raise unexpected(kind)


def _time(field: bytes) -> int:
    return min(max(int(field), 0), _MAX_TIME_NS)


async def _data(channel: Channel, size: int) -> AsyncIterator[bytes]:
    while size:
        chunk = await channel.expect(wire.DATA)
        if not 0 < len(chunk) <= size:
            raise ValueError("a file is not of the size that was announced")
        size -= len(chunk)
        yield chunk
