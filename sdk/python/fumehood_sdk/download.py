"""Saves a tar of files that tool code wrote. Nothing is written outside the folder."""

import os
import shutil
import tarfile
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO, cast


@dataclass
class Saved:
    files: list[Path] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """What would leave the folder, lie under a link or in `.git`, or replace a folder."""


def save(archive: IO[bytes], folder: Path) -> Saved:
    folder.mkdir(parents=True, exist_ok=True)
    root, saved, links = folder.resolve(), Saved(), {}
    with tarfile.open(fileobj=archive, mode="r|", bufsize=1 << 18, encoding="utf-8") as tar:
        for member in tar:
            target = _place(root, member)
            if target is None:
                saved.skipped.append(member.name)
            elif member.isdir():
                target.mkdir(member.mode & 0o755 | 0o700, parents=True, exist_ok=True)
            else:
                target.parent.mkdir(parents=True, exist_ok=True)
                target.unlink(missing_ok=True)  # it may be a link, which is not written through
                if member.issym():
                    target.symlink_to(member.linkname)
                    links[target] = member.name
                else:
                    _write(cast(IO[bytes], tar.extractfile(member)), target, member)
                    saved.files.append(target)
    # Where a link leads can depend on a later one, so they are judged when all are there.
    while escaping := [link for link in links if not _is_within(link, root)]:
        for link in escaping:
            link.unlink()
            saved.skipped.append(links.pop(link))
    return saved


def _place(root: Path, member: tarfile.TarInfo) -> Path | None:
    parts = PurePosixPath(member.name).parts
    is_plain = member.isreg() or member.isdir() or member.issym()
    # A hook or a setting in `.git` would be run by the user's next git command.
    if not is_plain or not parts or {"/", "..", ".git"} & {part.lower() for part in parts}:
        return None
    target = root.joinpath(*parts)
    must_be_folder = target if member.isdir() else target.parent
    if (
        not _is_within(must_be_folder, root)
        or Path(os.path.realpath(must_be_folder)) != must_be_folder
    ):
        return None
    is_folder = target.is_dir() and not target.is_symlink()
    return None if is_folder and not member.isdir() else target


def _write(source: IO[bytes], target: Path, member: tarfile.TarInfo) -> None:
    descriptor = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, member.mode & 0o777)
    with open(descriptor, "wb") as file:
        shutil.copyfileobj(source, file, 1 << 18)
    os.utime(target, (member.mtime, member.mtime))


def _is_within(path: Path, root: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(root)
