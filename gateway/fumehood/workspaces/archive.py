"""Reads a tar archive into the store. Nothing of it is unpacked, and a bad one stores nothing."""

import asyncio
import gzip
import re
import tarfile
import zlib
from collections.abc import AsyncIterator
from typing import IO, cast

from fumehood_sandbox import Entry, Workspace, WorkspaceError, check_entry

from ..errors import GatewayError
from ..store.contents import Contents
from .headers import Listing

_CHUNK = 1 << 18
_MOST_PADDING = 1 << 20
_MEMBERS_PER_TURN = 64
_MAX_SECONDS = 1 << 33
_EXACT_TIME = re.compile(r"([0-9]{1,10})\.([0-9]{1,9})")


class Archive:
    """A tar, plain or gzipped, whose every header has been checked."""

    def __init__(self, file: IO[bytes], most_bytes: int) -> None:
        """Blocks, so it is called from a thread."""
        self.size = 0
        self._members: dict[str, tuple[Entry, tarfile.TarInfo]] = {}
        is_gzip = file.read(2) == b"\x1f\x8b"
        file.seek(0)
        self._source = source = (
            cast(IO[bytes], gzip.GzipFile(fileobj=file, mode="rb")) if is_gzip else file
        )
        try:
            for member in (listing := Listing(source, most_bytes)):
                self._add(member, most_bytes)
            # `tarfile` takes a cut or a damaged header for the end, and says nothing.
            if listing.end != bytes(tarfile.BLOCKSIZE):
                raise tarfile.ReadError("it is cut short or damaged")
            source.read(_MOST_PADDING)  # gzip checks its checksum at the end
            source.seek(0)
            self._tar = tarfile.TarFile(fileobj=source, encoding="utf-8")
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
        mtime_ns = _time_of(member)
        if member.isdir():
            entry = Entry("dir", mode, mtime_ns=mtime_ns)
        elif member.issym():
            entry = Entry("link", 0o777, mtime_ns=mtime_ns, reference=member.linkname)
        elif member.isreg():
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
        if member.offset_data - self._source.tell() > _CHUNK:  # gzip unpacks what it skips
            await asyncio.to_thread(self._source.seek, member.offset_data)
        file = cast(IO[bytes], self._tar.extractfile(member))
        while chunk := file.read(_CHUNK):
            yield chunk


def too_large(most_bytes: int) -> GatewayError:
    return GatewayError(
        "too_large",
        f"the archive holds more than limits.upload_mb, which is {most_bytes >> 20} MB; "
        "leave some of it out (--exclude), or have an admin raise the limit",
    )


def _time_of(member: tarfile.TarInfo) -> int:
    """`tarfile` reads an exact time into a float, which loses its last digits."""
    if exact := _EXACT_TIME.fullmatch(member.pax_headers.get("mtime", "")):
        return min(int(exact[1]), _MAX_SECONDS) * 10**9 + int(exact[2].ljust(9, "0"))
    return int(min(max(member.mtime, 0), _MAX_SECONDS) * 10**9)


def _path(name: str) -> str:
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if name.startswith("/") or ".." in parts:
        raise WorkspaceError(
            f"{name[:200]!r} leads out of the archive; pack it with relative paths"
        )
    return "/".join(parts)
