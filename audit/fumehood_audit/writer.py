"""The blocking half of a commit: lines first, then the checkpoint that covers them."""

import fcntl
import os
from dataclasses import dataclass
from pathlib import Path

from . import disk, layout, set_aside
from .checkpoint import Checkpoint, Signer
from .errors import LogUnavailableError
from .tree import TreeFile


@dataclass(frozen=True, slots=True)
class Batch:
    lines: bytes
    hashes: bytes
    size: int
    root: bytes


class Writer:
    """Used by one thread at a time. After a failure, commit the same batch again."""

    def __init__(
        self,
        directory: Path,
        signer: Signer,
        tree: TreeFile,
        size: int,
        segment: layout.Segment,
        segment_bytes: int,
    ) -> None:
        self.repairs: list[str] = []
        self._directory = directory
        self._signer = signer
        self._tree = tree
        self._segment_bytes = segment_bytes
        self._size = size
        self._path = segment.path
        self._end = segment.size
        self._attempted_end = segment.size
        self._segment = os.open(segment.path, os.O_RDWR)
        self._checkpoint = os.open(directory / layout.CHECKPOINT, os.O_RDWR)

    def commit(self, batch: Batch) -> Checkpoint:
        with layout.locked(self._directory, fcntl.LOCK_EX):
            if self._size < batch.size:
                self._tree.write(batch.hashes, self._size)
                self._append(batch.lines)
                self._size = batch.size
            checkpoint = self._signer.sign(batch.size, batch.root)
            self._store(checkpoint.note.encode())
        return checkpoint

    def close(self) -> None:
        os.close(self._segment)
        os.close(self._checkpoint)

    def _append(self, lines: bytes) -> None:
        self._check_length()
        if self._end >= self._segment_bytes:
            self._check_name(self._end)
            self._switch_to(self._directory / layout.segment_name(self._size), b"")
            self._end = 0
        self._attempted_end = self._end + len(lines)
        disk.write_at(self._segment, lines, self._end)
        disk.sync(self._segment)
        self._check_name(self._attempted_end)
        self._end = self._attempted_end

    def _check_length(self) -> None:
        length = os.fstat(self._segment).st_size
        if length < self._end:
            raise LogUnavailableError(
                f"{self._path} was cut short by another program; put its contents back, "
                "and keep log rotation away from this directory"
            )
        if length > self._attempted_end:
            self._check_name(length)
            set_aside.keep(self._path, self._end)
            os.ftruncate(self._segment, self._end)
            self.repairs.append(f"another program appended to {self._path.name}")

    def _check_name(self, length: int) -> None:
        """If the open segment lost its name, write it out again from the open descriptor."""
        if not disk.is_at(self._segment, self._path):
            if self._path.exists():
                set_aside.keep(self._path, 0)
            self._switch_to(self._path, os.pread(self._segment, length, 0))
            self.repairs.append(f"{self._path.name} was renamed, replaced or deleted")

    def _switch_to(self, path: Path, contents: bytes) -> None:
        previous, self._segment = self._segment, disk.publish(path, contents)
        self._path = path
        os.close(previous)

    def _store(self, note: bytes) -> None:
        # A note fits in one disk sector, which is written whole or not at all. Overwriting one of
        # the same length is therefore atomic, and much cheaper than renaming a new file over it.
        path = self._directory / layout.CHECKPOINT
        if os.fstat(self._checkpoint).st_size == len(note) and disk.is_at(self._checkpoint, path):
            disk.write_at(self._checkpoint, note, 0)
            disk.sync(self._checkpoint)
        else:
            previous, self._checkpoint = self._checkpoint, disk.publish(path, note)
            os.close(previous)
