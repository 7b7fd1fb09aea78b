"""Reads a tar archive into the store. Nothing of it is unpacked, and a bad one stores nothing."""

import asyncio
import gzip
import tarfile
import zlib
from collections.abc import AsyncIterator
from typing import IO, Any, cast

from fumehood_sandbox import Entry, Workspace, WorkspaceError, check_count, check_entry

from ..errors import GatewayError
from ..store.contents import Contents

_CHUNK = 1 << 18
_MOST_READ_AT_ONCE = 1 << 20
_HEADER_BYTES_IN_ALL = 512 << 20
_MEMBERS_PER_TURN = 64
_MAX_SECONDS = 1 << 33


class _Guarded:
    """`tarfile` reads a long name or a PAX header whole, however large it claims to be."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.budget: float = _HEADER_BYTES_IN_ALL

    def read(self, size: int) -> bytes:
        self.budget -= size
        if not 0 <= size <= _MOST_READ_AT_ONCE or self.budget < 0:
            raise tarfile.ReadError("its headers are too large")
        return self._file.read(size)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)


class Archive:
    """A tar, plain or gzipped, whose every header has been checked."""

    def __init__(self, file: IO[bytes], most_bytes: int) -> None:
        """Blocks, so it is called from a thread."""
        self.size = 0
        self._members: dict[str, tuple[Entry, tarfile.TarInfo]] = {}
        is_gzip = file.read(2) == b"\x1f\x8b"
        file.seek(0)
        source = _Guarded(
            cast(IO[bytes], gzip.GzipFile(fileobj=file, mode="rb")) if is_gzip else file
        )
        try:
            self._tar = tarfile.TarFile(fileobj=cast(IO[bytes], source), encoding="utf-8")
            for count, member in enumerate(self._tar):
                check_count(count)
                self._add(member, most_bytes)
            # `tarfile` takes a cut or a damaged header for the end, and says nothing.
            source.seek(self._tar.offset)
            if source.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise tarfile.ReadError("it is cut short or damaged")
            source.read(_MOST_READ_AT_ONCE)  # gzip checks its checksum at the end
        except (
            tarfile.TarError,
            gzip.BadGzipFile,
            zlib.error,
            EOFError,
            ValueError,
            IndexError,
            OverflowError,
            RecursionError,
        ) as error:
            raise WorkspaceError(f"the body is not a usable tar or tar.gz: {error}") from None
        source.budget = float("inf")
        Workspace().updated({path: entry for path, (entry, _) in self._members.items()})

    async def store(self, contents: Contents) -> Workspace:
        entries, digests = {}, {}
        in_order = sorted(self._members.items(), key=lambda item: item[1][1].offset)
        for count, (path, (entry, member)) in enumerate(in_order):
            if entry.kind == "file":
                if member.offset not in digests:
                    digests[member.offset] = await contents.write(self._chunks(member))
                entry = entry._replace(reference=digests[member.offset])
            entries[path] = entry
            if entry.size > _CHUNK or count % _MEMBERS_PER_TURN == 0:
                await asyncio.sleep(0)
        return Workspace().updated(entries)

    def _add(self, member: tarfile.TarInfo, most_bytes: int) -> None:
        path, mode = _path(member.name), member.mode & 0o777
        if not path and member.isdir():
            return
        if member.isdir():
            entry = Entry("dir", mode)
        elif member.issym():
            entry = Entry("link", 0o777, reference=member.linkname)
        elif member.isreg() and member.size >= 0:
            mtime_ns = int(min(max(member.mtime, 0), _MAX_SECONDS) * 10**9)
            entry = Entry("file", mode, member.size, mtime_ns)
        elif member.islnk() and _path(member.linkname) in self._members:
            entry, member = self._members[_path(member.linkname)]
        else:
            raise WorkspaceError(f"{path[:200]!r} is not a file, a folder or a link within the tar")
        check_entry(path, entry)
        self._members[path] = entry, member
        self.size += entry.size
        if self.size > most_bytes:
            raise too_large(most_bytes)

    async def _chunks(self, member: tarfile.TarInfo) -> AsyncIterator[bytes]:
        file = cast(IO[bytes], self._tar.extractfile(member))
        while chunk := file.read(_CHUNK):
            yield chunk


def too_large(most_bytes: int) -> GatewayError:
    return GatewayError(
        "too_large",
        f"the archive holds more than limits.upload_mb, which is {most_bytes >> 20} MB; "
        "leave some of it out (--exclude), or have an admin raise the limit",
    )


def _path(name: str) -> str:
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if name.startswith("/") or ".." in parts:
        raise WorkspaceError(
            f"{name[:200]!r} leads out of the archive; pack it with relative paths"
        )
    return "/".join(parts)
