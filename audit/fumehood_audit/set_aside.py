"""Bytes found in the log that no checkpoint covers. They are kept whole, and never signed.

A piece keeps the suffix `.new` until a record names it, so a crash cannot lose that fact.
"""

import os
from hashlib import sha256
from pathlib import Path

from . import disk
from .layout import SET_ASIDE


def keep(segment: Path, offset: int) -> None:
    """Copy what the segment holds from `offset` on."""
    with segment.open("rb") as file:
        file.seek(offset)
        data = file.read()
    if data:
        folder = segment.parent / SET_ASIDE
        folder.mkdir(mode=0o700, exist_ok=True)
        disk.sync_directory(segment.parent)
        name = f"{segment.stem}-{offset}-{sha256(data).hexdigest()[:16]}.new"
        os.close(disk.publish(folder / name, data))


def unrecorded(directory: Path) -> list[Path]:
    return sorted((directory / SET_ASIDE).glob("*.new"))


def describe(piece: Path) -> dict[str, object]:
    data = piece.read_bytes()
    name = f"{SET_ASIDE}/{piece.stem}"
    return {"file": name, "bytes": len(data), "sha256": sha256(data).hexdigest()}


def mark_recorded(piece: Path) -> None:
    piece.replace(piece.with_suffix(""))
