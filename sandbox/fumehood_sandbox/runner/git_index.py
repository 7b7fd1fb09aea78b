"""Keeps git's view of a working tree true from one container to the next.

Git takes a file to be unchanged while its mtime, size, inode, ctime and owner are those in the
index. A new container keeps the first two alone, so git would doubt every file. `accept` therefore
gives each entry whose mtime and size still match the file's new values. That would hide a file
that was swapped for one of the same size and time, so at the end of a call `doubt` marks those.

Running git to do this would run the repository's filters and hooks outside any call. The format is
gitformat-index(5), versions 2 to 4. An index that cannot be read is left as it is.
"""

from __future__ import annotations

import os

from . import wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container, Iterator, Mapping

_MAX_BYTES = 64 << 20
_HEADER_SIZE = 12
_STATUS_SIZE = 40  # an entry begins with ten numbers, and then the id of its blob
_CTIME_SECONDS, _MTIME, _INODE = slice(0, 4), slice(8, 16), slice(20, 24)
_MTIME_NANOSECONDS, _MODE, _SIZE = slice(12, 16), slice(24, 28), slice(36, 40)
_HAS_MORE_FLAGS = 0x40


def locate(dot_git: bytes) -> bytes:
    """The index's path. In a submodule or a linked worktree, `.git` names the real folder."""
    folder = dot_git
    if os.path.isfile(dot_git) and os.access(dot_git, os.R_OK):
        with open(dot_git, "rb") as file:
            named = file.read(wire.MAX_PATH).strip().removeprefix(b"gitdir: ")
        folder = os.path.normpath(os.path.join(os.path.dirname(dot_git), named))
    return folder.removeprefix(wire.WORKSPACE.encode() + b"/") + b"/index"


def accept(index: bytes, top: bytes, paths: Container[bytes]) -> bool:
    """Returns whether the index was edited. `top` is the working tree's path, with its slash."""

    def renew(path: bytes, recorded: bytes) -> bytes:
        if path not in paths or not _looks_unchanged(recorded, actual := _status(os.lstat(path))):
            return recorded
        # A whole second is often a time that an archive gives to every version of every file.
        if not any(recorded[_MTIME_NANOSECONDS]) and not _is_blob(path, recorded[_STATUS_SIZE:]):
            return recorded
        return _with(actual, _MODE, recorded[_MODE]) + recorded[_STATUS_SIZE:]

    return _edit(index, top, renew)


def doubt(index: bytes, top: bytes, written: Mapping[bytes, os.stat_result]) -> bool:
    """Clears the mtime of each entry that git doubts for its inode or ctime alone."""

    def clear(path: bytes, recorded: bytes) -> bytes:
        if path in written and _looks_unchanged(recorded, actual := _status(written[path])):
            is_same = all(recorded[field] == actual[field] for field in (_CTIME_SECONDS, _INODE))
            return recorded if is_same else _with(recorded, _MTIME, bytes(8))
        return recorded

    return _edit(index, top, clear)


def entries(index: bytes, hash_size: int) -> Iterator[tuple[int, bytes]]:
    """Each entry's offset and name. Damage raises `ValueError` or `IndexError`."""
    version, count = (int.from_bytes(index[start : start + 4], "big") for start in (4, 8))
    if index[:4] != b"DIRC" or version not in (2, 3, 4):
        raise ValueError("it is no index of a known version")
    offset, name = _HEADER_SIZE, b""
    for _ in range(count):
        flags = offset + _STATUS_SIZE + hash_size
        start, shared = flags + (4 if index[flags] & _HAS_MORE_FLAGS else 2), b""
        if version == 4:  # a name begins with the one before it, less this many bytes
            dropped = index[start] & 0x7F
            if index[start] & 0x80:  # two bytes are enough for any path that is kept
                start += 1
                dropped = (dropped + 1) << 7 | index[start]
            start, shared = start + 1, name[: len(name) - dropped]
        end = index.index(0, start)
        if len(name := shared + index[start:end]) > wire.MAX_PATH:
            raise ValueError("a name is too long")
        yield offset, name
        offset = end + 1 if version == 4 else end + 8 - (end - offset) % 8


def _edit(path: bytes, top: bytes, edit: Callable[[bytes, bytes], bytes]) -> bool:
    """The index keeps its own mtime, by which git knows of files that changed just after it."""
    try:
        status = os.lstat(path)
        if status.st_size > _MAX_BYTES:
            return False
        with open(path, "r+b") as file:
            before = file.read()
            checksum = _checksum_of(before)
            hash_size = len(checksum(b""))
            after = bytearray(before := before[:-hash_size])
            for offset, name in entries(before, hash_size):
                span = slice(offset, offset + _STATUS_SIZE + hash_size)
                after[span] = edit(top + name, before[span])
            if after == before:
                return False
            file.seek(0)
            file.write(after + checksum(after))
        os.utime(path, ns=(0, status.st_mtime_ns))
    except (OSError, ValueError, IndexError, MemoryError):
        return False
    return True


def _checksum_of(index: bytes) -> Callable[[bytes | bytearray], bytes]:
    """An index does not name its hash, but ends with it, or under `index.skipHash` with zeros."""
    from hashlib import sha1, sha256

    checksums: list[Callable[[bytes | bytearray], bytes]] = [
        lambda data: sha1(data, usedforsecurity=False).digest(),
        lambda data: sha256(data).digest(),
        lambda _: bytes(32),
        lambda _: bytes(20),
    ]
    for checksum in checksums:
        size = len(checksum(b""))
        if checksum(index[:-size]) == index[-size:]:
            return checksum
    raise ValueError("its checksum is wrong")


def _is_blob(path: bytes, blob_id: bytes) -> bool:
    from hashlib import new

    digest = new("sha1" if len(blob_id) == 20 else "sha256", usedforsecurity=False)
    digest.update(b"blob %d\0" % os.lstat(path).st_size)
    if os.path.islink(path):
        digest.update(os.readlink(path))
    elif os.access(path, os.R_OK):
        with open(path, "rb") as file:
            while chunk := file.read(wire.CHUNK_SIZE):
                digest.update(chunk)
    return digest.digest() == blob_id


def _status(file: os.stat_result) -> bytes:
    """A file's status as an entry begins with it: each number in 32 bits."""
    times = (*divmod(file.st_ctime_ns, 10**9), *divmod(file.st_mtime_ns, 10**9))
    rest = (file.st_dev, file.st_ino, file.st_mode, file.st_uid, file.st_gid, file.st_size)
    return b"".join([(number & 0xFFFFFFFF).to_bytes(4, "big") for number in times + rest])


def _looks_unchanged(recorded: bytes, actual: bytes) -> bool:
    return recorded[_MTIME] == actual[_MTIME] and recorded[_SIZE] == actual[_SIZE]


def _with(entry: bytes, field: slice, value: bytes) -> bytes:
    return entry[: field.start] + value + entry[field.stop :]
