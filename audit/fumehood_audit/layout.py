"""The files of a log's directory, and how to read them while a gateway writes."""

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from .errors import VerificationError

CHECKPOINT = "checkpoint"
TREE = "tree"
SET_ASIDE = "set-aside"

_SEGMENT_NAME = re.compile(r"[0-9]{16}\.jsonl")
_MAX_CHECKPOINT_BYTES = 1 << 20
_MAX_LINE_BYTES = 1 << 24


@dataclass(frozen=True)
class Segment:
    path: Path
    first: int
    size: int

    def lines(self, offset: int = 0) -> Iterator[bytes]:
        """Each line with its newline, which a torn or overlong one lacks."""
        left = max(self.size - offset, 0)
        with self.path.open("rb", buffering=1 << 18) as file:
            file.seek(offset)
            while left and (line := file.readline(min(left, _MAX_LINE_BYTES))):
                left -= len(line)
                yield line


def segment_name(first: int) -> str:
    return f"{first:016d}.jsonl"


def list_segments(directory: Path) -> list[Segment]:
    paths = sorted(directory.glob("*.jsonl"))
    for path in paths:
        if not _SEGMENT_NAME.fullmatch(path.name):
            raise VerificationError(f"{path} is not a segment's name; move it, or rename it back")
    return [Segment(path, int(path.stem), path.stat().st_size) for path in paths]


def segments_up_to(directory: Path, size: int) -> list[Segment]:
    """The segments as they stood when the log had `size` records."""
    *earlier, last = [segment for segment in list_segments(directory) if segment.first < size]
    length = sum(map(len, islice(last.lines(), size - last.first)))
    return [*earlier, Segment(last.path, last.first, length)]


def exists(directory: Path) -> bool:
    return (directory / CHECKPOINT).exists() or any(directory.glob("*.jsonl"))


def read_lines(directory: Path, start: int, end: int) -> Iterator[bytes]:
    """The lines of records `start` to `end`, without their newlines."""
    segments = list_segments(directory)
    for segment, following in zip(segments, [*segments[1:], None], strict=True):
        if following is None or following.first > start:
            for seq, line in enumerate(segment.lines(), segment.first):
                if seq >= end:
                    return
                if seq >= start:
                    yield line[:-1]


@contextmanager
def locked(directory: Path, mode: int) -> Iterator[None]:
    """A commit holds this exclusively, so a reader who holds it sees no half of one."""
    descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, mode)
        yield
    finally:
        os.close(descriptor)


def snapshot(directory: Path) -> tuple[str, list[Segment]]:
    """The checkpoint's text and the segments, as they stood between two commits."""
    try:
        with locked(directory, fcntl.LOCK_SH), (directory / CHECKPOINT).open("rb") as file:
            note = file.read(_MAX_CHECKPOINT_BYTES).decode(errors="replace")
            return note, list_segments(directory)
    except OSError as error:
        raise VerificationError(f"cannot read {error.filename}: {error.strerror}") from None
