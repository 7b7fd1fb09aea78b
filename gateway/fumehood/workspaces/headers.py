"""Lists a tar's members, at a bounded cost.

`tarfile` believes what headers claim: it reads one of any size, seeks wherever it is sent, copies
global fields into each member, and before Python 3.11.10 parses fields in quadratic time.
"""

import re
import tarfile
from collections.abc import Iterator
from typing import IO, Any, cast

from fumehood_sandbox import check_count

_HEADER_BYTES_PER_MEMBER = 1 << 18
_HEADER_BYTES_IN_ALL = 512 << 20
_FIELDS_PER_MEMBER = 32
_FIELDS_TO_SPARE = 100_000
_PAX_TYPES = (tarfile.XHDTYPE, tarfile.XGLTYPE, tarfile.SOLARIS_XHDTYPE)
_FIELD_START = re.compile(rb"([0-9]{1,20}) [^=]+=")
_MORE_DIGITS_THAN_A_NAME = re.compile(rb"(?<![0-9])[0-9]{256}")


class Listing:
    """Iterating raises `tarfile.ReadError`, or whatever else `tarfile` does."""

    def __init__(self, file: IO[bytes], most_bytes: int) -> None:
        self._source = source = _Source(file, most_bytes + _HEADER_BYTES_IN_ALL)
        self._tar = tarfile.TarFile(fileobj=cast(Any, source), encoding="utf-8", tarinfo=_Member)

    def __iter__(self) -> Iterator[tarfile.TarInfo]:
        for count, member in enumerate(self._tar):
            check_count(count)
            pieces = cast(list[tuple[int, int]], member.sparse or [])
            self._source.end_member(more_fields=len(self._tar.pax_headers) + len(pieces))
            if member.isreg():
                _check_extent(member, pieces, stored=self._tar.offset - member.offset_data)
            yield member
            member.pax_headers = {}

    @property
    def end(self) -> bytes:
        """The block after the last member."""
        is_there = self._source.tell() == self._tar.offset + tarfile.BLOCKSIZE
        return self._source.last_read if is_there else b""


def _check_extent(member: tarfile.TarInfo, pieces: list[tuple[int, int]], stored: int) -> None:
    """The bytes that follow a header are the file's, no more and no fewer."""
    end = 0
    for offset, length in pieces:
        if length and not end <= offset < offset + length <= member.size:
            raise tarfile.ReadError("a sparse file's map is out of order")
        end = offset + length if length else end
    needed = member.size if member.sparse is None else sum(length for _, length in pieces)
    if not 0 <= needed <= stored < needed + tarfile.BLOCKSIZE:
        raise tarfile.ReadError("a file's size is not that of its data")


class _Source:
    def __init__(self, file: IO[bytes], most_bytes: int) -> None:
        self.fields_follow = False
        self.last_read = b""
        self.tell = file.tell
        self._file = file
        self._most_bytes = most_bytes
        self._member_bytes = self._header_bytes = 0
        self._fields_left = _FIELDS_TO_SPARE

    def read(self, size: int) -> bytes:
        self._member_bytes += size
        self._header_bytes += size
        is_within = self._member_bytes <= _HEADER_BYTES_PER_MEMBER
        if size < 0 or not is_within or self._header_bytes > _HEADER_BYTES_IN_ALL:
            raise tarfile.ReadError("its headers are too large")
        self.last_read = self._file.read(size)
        if self.fields_follow:
            self.fields_follow = False
            self._check_fields(self.last_read.rstrip(b"\0"))
        return self.last_read

    def seek(self, position: int) -> None:
        if not self.tell() <= position <= self._most_bytes:
            raise tarfile.ReadError("a header leads backwards, or too far")
        self._file.seek(position)

    def end_member(self, more_fields: int) -> None:
        self._member_bytes = 0
        self._fields_left += _FIELDS_PER_MEMBER - more_fields
        if self._fields_left < 0:
            raise tarfile.ReadError("its headers have too many fields")

    def _check_fields(self, data: bytes) -> None:
        """Each is `LENGTH NAME=VALUE`, and a newline."""
        start = 0
        while (match := _FIELD_START.match(data, start)) and start + int(match[1]) > match.end():
            start += int(match[1])
            self._fields_left -= 1
        if start != len(data) or _MORE_DIGITS_THAN_A_NAME.search(data):
            raise tarfile.ReadError("an extended header is malformed")


class _Member(tarfile.TarInfo):
    __slots__ = ()

    def _proc_member(self, tar: Any) -> Any:
        """The method that `tarfile` offers to subclasses. It comes before a header's data."""
        tar.fileobj.fields_follow = self.type in _PAX_TYPES
        return super()._proc_member(tar)  # type: ignore[misc]
