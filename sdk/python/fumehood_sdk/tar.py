"""Writes a tar as a stream, in flat memory."""

import tarfile
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

_CHUNK = 1 << 18
_TYPES = {"file": tarfile.REGTYPE, "dir": tarfile.DIRTYPE, "link": tarfile.SYMTYPE}


class Member(NamedTuple):
    path: str
    kind: Literal["file", "dir", "link"]
    mode: int
    size: int = 0
    mtime_ns: int = 0
    chunks: Iterable[bytes] = ()
    target: str = ""
    comment: str = ""


def pack(members: Iterable[Member]) -> Iterator[bytes]:
    pending = bytearray()
    for piece in _pieces(members):
        pending += piece
        if len(pending) >= _CHUNK:
            yield bytes(pending)
            pending.clear()
    yield bytes(pending + bytes(2 * tarfile.BLOCKSIZE))


def _pieces(members: Iterable[Member]) -> Iterator[bytes]:
    for member in members:
        header = tarfile.TarInfo(member.path)
        header.type, header.mode, header.size = _TYPES[member.kind], member.mode, member.size
        header.mtime, nanoseconds = divmod(member.mtime_ns, 10**9)
        header.linkname = member.target
        exact_time = {"mtime": f"{header.mtime}.{nanoseconds:09}"} if nanoseconds else {}
        header.pax_headers = exact_time | ({"comment": member.comment} if member.comment else {})
        yield header.tobuf(encoding="utf-8")
        size = 0
        for chunk in member.chunks:
            size += len(chunk)
            yield chunk
        if size != member.size:
            raise OSError(f"{member.path} changed while it was being read; try again")
        yield bytes(-size % tarfile.BLOCKSIZE)
