"""The workspace and HOME as files: seeding it, and finding what a call changed.

No other process is alive during either, so no path can change between a look and a use.
"""

from __future__ import annotations

import os
import stat
import time

from . import git_index, wire
from .kernel import IS_GVISOR
from .link import Link

_COARSE_CLOCK = 5  # the clock that stamps files
_PAGE = os.sysconf("SC_PAGESIZE")
_CACHES = {path.encode() for path in wire.CACHES}


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    # On tmpfs a write through mmap leaves mtime and ctime alone, but mapping the file sets atime.
    # So atime is kept at zero, and a file that was so much as read is compared by content.
    # gVisor does not set it, so there every file is.
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_atime_ns


def _link_stamp(status: os.stat_result, target: bytes) -> tuple[object, ...]:
    return status.st_ino, status.st_mtime_ns, target


class Tree:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._stamps: dict[bytes, tuple[object, ...]] = {}
        self._digests: dict[bytes, str] = {}
        self._unfinished_folders: list[tuple[bytes, int, int]] = []
        self._repositories: set[bytes] = set()
        self._restamped: set[bytes] = set()
        """The files whose inode or ctime the runner has changed since git last could look."""
        self._written: dict[bytes, os.stat_result] = {}
        """The files and links that the last call wrote or moved, as it left them."""
        self._began = 0
        self._room = 0
        self._inodes: set[int] = set()

    def seed(self, pieces: list[tuple[bytes, str, int, int, int, str, int, bytes]]) -> None:
        """A folder or a link whose time is 0 has none on record, and gets the present time."""
        for path, kind, mode, size, mtime_ns, reference, offset, data in pieces:
            self._note_repository(path)
            if kind == "dir":
                os.mkdir(path)
                self._unfinished_folders.append((path, mode, mtime_ns))
            elif kind == "link":
                os.symlink(reference.encode(), path)
                if mtime_ns:
                    os.utime(path, ns=(mtime_ns, mtime_ns), follow_symlinks=False)
                self._stamps[path] = _link_stamp(os.lstat(path), reference.encode())
                self._restamped.add(path)
            else:
                file = os.open(path, os.O_WRONLY | os.O_CREAT, 0o644)
                if os.pwrite(file, data, offset) != len(data):
                    raise OSError(f"no room for {path!r}")
                if offset + len(data) == size:
                    if mode != 0o644:
                        os.fchmod(file, mode)
                    self._settle(path, file, mtime_ns, reference)
                os.close(file)

    def make_ready(self) -> None:
        """The steps that have to wait until every file is in place."""
        for top, index in self._git_indexes() if self._restamped else ():
            if git_index.accept(index, top, self._restamped):
                file = os.open(index, os.O_RDONLY)  # this edit is ours, and no change of a call's
                self._settle(index, file, os.fstat(file).st_mtime_ns, self._hash(file, send=False))
                os.close(file)
        self._restamped = set()
        while self._unfinished_folders:
            path, mode, mtime_ns = self._unfinished_folders.pop()
            if mtime_ns:
                os.utime(path, ns=(mtime_ns, mtime_ns))
            os.chmod(path, mode)
            self._stamps[path] = mode, mtime_ns or os.lstat(path).st_mtime_ns

    def begin_call(self) -> None:
        self.make_ready()
        self._began = time.clock_gettime_ns(_COARSE_CLOCK)

    def report(self, roots: tuple[str, ...]) -> None:
        if not roots:
            return
        self._written, missing = {}, set(self._stamps)
        for root in roots:
            self._report_root(root, missing)
        for path in missing:
            del self._stamps[path]
            self._digests.pop(path, None)
            self._repositories.discard(path)
            self._link.send(wire.REMOVED, path)
        for top, index in self._git_indexes() if self._written else ():
            if git_index.doubt(index, top, self._written):
                self._report_file(index, os.lstat(index))

    def _report_root(self, root: str, missing: set[bytes]) -> None:
        os.chmod(root, os.stat(root).st_mode | 0o700)
        usage = os.statvfs(root)
        # gVisor does not say how much of a file is a hole, so there each counts in full.
        self._room = (usage.f_blocks if IS_GVISOR else usage.f_bavail) * usage.f_frsize
        self._inodes = set()
        folders = [b"" if root == wire.WORKSPACE else root.encode() + b"/"]
        while folders:
            folder = folders.pop()
            for name in os.listdir(folder or b"."):
                path = folder + name
                if path in _CACHES and not os.path.islink(path):
                    continue
                try:
                    if self._report_entry(path):
                        folders.append(path + b"/")
                    missing.discard(path)
                except ValueError as reason:
                    self._link.send(wire.SKIPPED, wire.fields(path, reason))

    def _note_repository(self, path: bytes) -> None:
        if path == b".git" or path.endswith(b"/.git"):
            self._repositories.add(path)

    def _git_indexes(self) -> list[tuple[bytes, bytes]]:
        """Each working tree, and its index if that is a file that is kept."""
        found = [(path[:-4], git_index.locate(path)) for path in self._repositories]
        return [(top, index) for top, index in found if index in self._digests]

    def _report_entry(self, path: bytes) -> bool:
        """Returns whether it is a folder. Raises `ValueError` for what cannot be kept."""
        if len(path) > wire.MAX_PATH:
            raise ValueError(f"its path is longer than {wire.MAX_PATH} bytes")
        status = os.lstat(path)
        # A change within the clock's tick leaves the stamp as it was.
        is_settled = status.st_ctime_ns < self._began
        if self._stamps.get(path) == _stamp(status) and is_settled and not IS_GVISOR:
            return False
        _require_text(path, "its name")
        self._note_repository(path)
        mode = status.st_mode & 0o777
        is_same_inode = self._stamps.get(path, ())[:1] == (status.st_ino,)
        if not stat.S_ISDIR(status.st_mode) and not (is_settled and is_same_inode):
            self._written[path] = status
        if stat.S_ISREG(status.st_mode):
            self._reserve_room(status)
            self._report_file(path, status)
        elif stat.S_ISLNK(status.st_mode):
            target = os.readlink(path)
            _require_text(target, "its target")
            self._report_other(path, _link_stamp(status, target), "link", status, target)
        elif stat.S_ISDIR(status.st_mode):
            self._report_other(path, (mode, status.st_mtime_ns), "dir", status, b"")
            if mode & 0o500 != 0o500:
                os.chmod(path, mode | 0o500)
                self._unfinished_folders.append((path, mode, 0))
            return True
        else:
            raise ValueError("it is not a file, a folder or a link")
        return False

    def _report_other(
        self, path: bytes, stamp: tuple[object, ...], kind: str, status: os.stat_result, to: bytes
    ) -> None:
        if self._stamps.get(path) != stamp:
            self._stamps[path] = stamp
            self._digests.pop(path, None)
            mode = status.st_mode & 0o777
            self._link.send(wire.ENTRY, wire.fields(path, kind, mode, 0, status.st_mtime_ns, to))

    def _report_file(self, path: bytes, status: os.stat_result) -> None:
        mode, mtime_ns = status.st_mode & 0o777, status.st_mtime_ns
        os.chmod(path, 0o400)
        file = os.open(path, os.O_RDONLY)
        os.fchmod(file, mode)
        digest = self._digests.get(path)
        if digest and digest == self._hash(file, send=False):
            self._link.send(wire.TOUCHED, wire.fields(path, mode, mtime_ns))
        else:
            entry = wire.fields(path, "file", mode, status.st_size, mtime_ns, "")
            self._link.send(wire.ENTRY, entry)
            digest = self._hash(file, send=True)
        self._settle(path, file, mtime_ns, digest)
        os.close(file)

    def _reserve_room(self, status: os.stat_result) -> None:
        """Holes and hard links are written out in full when the workspace is next seeded."""
        held = 0 if IS_GVISOR or status.st_ino in self._inodes else status.st_blocks * 512
        growth = max(0, -(-status.st_size // _PAGE) * _PAGE - held)
        if growth > self._room:
            raise ValueError("it is sparse or a hard link, and too large to keep in full")
        self._room -= growth
        self._inodes.add(status.st_ino)

    def _hash(self, file: int, send: bool) -> str:
        from hashlib import sha256

        digest, offset = sha256(), 0
        while chunk := os.pread(file, wire.CHUNK_SIZE, offset):
            digest.update(chunk)
            offset += len(chunk)
            if send:
                self._link.send(wire.DATA, chunk)
        return digest.hexdigest()

    def _settle(self, path: bytes, file: int, mtime_ns: int, digest: str) -> None:
        os.utime(file, ns=(0, mtime_ns))
        self._stamps[path], self._digests[path] = _stamp(os.fstat(file)), digest
        self._restamped.add(path)


def _require_text(name: bytes, what: str) -> None:
    try:
        name.decode()
    except UnicodeDecodeError:
        raise ValueError(f"{what} is not UTF-8") from None
