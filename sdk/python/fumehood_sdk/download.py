"""Saves a tar of files that tool code wrote. Nothing is written outside the folder."""

import os
import shutil
import stat
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from hashlib import file_digest, sha256
from pathlib import Path
from typing import IO, cast

from .places import IS_WINDOWS, is_link, is_safe, names_beside, read_link, stays_within
from .replacing import Facts, Local, may_write, mode_over
from .repository import Sources


@dataclass
class Saved:
    files: list[Path] = field(default_factory=list)
    """The files that were written, in their own places."""
    links: list[Path] = field(default_factory=list)
    unchanged: list[Path] = field(default_factory=list)
    """Left alone, because they are the same already, or the sandbox did not change them."""
    beside: dict[Path, Path] = field(default_factory=dict)
    """For each local file that was kept, or left deleted, where the sandbox's version is."""
    skipped: list[str] = field(default_factory=list)
    """What would leave the folder, lie under a link or in `.git`, or cannot be made here."""


def save(archive: IO[bytes], folder: Path, began_ns: int | None = None) -> Saved:
    """`began_ns` is when the task began, by this machine's clock."""
    folder.mkdir(parents=True, exist_ok=True)
    saver = _Saver(folder.resolve(), began_ns)
    with tarfile.open(fileobj=archive, mode="r|", bufsize=1 << 18, encoding="utf-8") as tar:
        for member in tar:
            saver.add(member, tar)
    return saver.finish()


class _Saver:
    def __init__(self, root: Path, began_ns: int | None) -> None:
        self._root, self._began_ns, self._sources = root, began_ns, Sources(root)
        self._saved = Saved()
        self._folders: dict[str, Path | None] = {"": root}
        self._empty_folders: set[str] = set()
        self._folder_modes: dict[str, int] = {}
        self._links: list[tarfile.TarInfo] = []
        self._written: set[tuple[int, int]] = set()

    def add(self, member: tarfile.TarInfo, tar: tarfile.TarFile) -> None:
        self._empty_folders.discard(member.name.rpartition("/")[0])
        is_plain = member.isreg() or member.isdir() or member.issym()
        if not is_plain or not all(map(is_safe, member.name.split("/"))):
            self._saved.skipped.append(member.name)
        elif member.isdir():
            self._folder_modes[member.name] = member.mode
            self._empty_folders.add(member.name)
        elif self._leaves_alone(member):
            self._saved.unchanged.append(self._root / member.name)
        elif member.issym():
            self._links.append(member)
            self._folders[member.name] = None
        elif target := self._place(member):
            with _draft_for(target) as draft:
                _write(cast(IO[bytes], tar.extractfile(member)), draft, member.mode)
                self._settle(member, draft, target)

    def finish(self) -> Saved:
        self._saved.skipped += [
            name for name in sorted(self._empty_folders) if not self._folder(name)
        ]
        members = {target: member for member in self._links if (target := self._place(member))}
        # Where a link leads can depend on another, so all are judged before any is made.
        planned = {target: member.linkname for target, member in members.items()}
        while escaping := [link for link in planned if not stays_within(link, self._root, planned)]:
            self._saved.skipped += [members[link].name for link in escaping]
            planned = {link: planned[link] for link in planned.keys() - escaping}
        for target in sorted(planned):
            with _draft_for(target) as draft:
                if _make_link(draft, planned[target]):
                    self._settle(members[target], draft, target)
                else:
                    self._saved.skipped.append(members[target].name)
        return self._saved

    def _leaves_alone(self, member: tarfile.TarInfo) -> bool:
        """Most artifacts are as they were uploaded, which takes no reading or writing."""
        facts = _facts_of(member)
        if facts.changed:
            return False
        return self._came_from_here(member, facts) or os.path.lexists(self._root / member.name)

    def _settle(self, member: tarfile.TarInfo, draft: Path, target: Path) -> None:
        """The local file is looked at last, just before it is replaced in one step."""
        facts = _facts_of(member)
        local = self._look_at(target)
        is_free = may_write(facts, self._came_from_here(member, facts), local)
        is_same = local is not None and local.digest == _digest(draft)
        if local and is_free and member.isreg() and not (IS_WINDOWS or target.is_symlink()):
            draft.chmod(mode := mode_over(local, member.mode))
            is_same = is_same and mode == local.mode
        if is_same:
            self._saved.unchanged.append(target)
        elif is_free:
            self._move(member, draft, target)
            (self._saved.files if member.isreg() else self._saved.links).append(target)
        else:
            self._saved.beside[target] = self._put_beside(member, draft, target)

    def _put_beside(self, member: tarfile.TarInfo, draft: Path, target: Path) -> Path:
        digest, names = _digest(draft), names_beside(target)
        while os.path.lexists(path := next(names)):
            if _digest(path) == digest:
                return path
        self._move(member, draft, path)
        return path

    def _move(self, member: tarfile.TarInfo, draft: Path, target: Path) -> None:
        mtime_ns = int(Decimal(member.pax_headers.get("mtime", member.mtime)) * 10**9)
        if member.isreg() or not IS_WINDOWS:  # where a link's own time cannot be set
            os.utime(draft, ns=(mtime_ns, mtime_ns), follow_symlinks=member.isreg())
        status = draft.replace(target).lstat()
        self._written.add((status.st_dev, status.st_ino))

    def _look_at(self, path: Path) -> Local | None:
        try:
            status = path.lstat()
        except FileNotFoundError:
            return None
        changed_ns = status.st_mtime_ns if IS_WINDOWS else status.st_ctime_ns
        is_touched = self._began_ns is not None and changed_ns > self._began_ns
        # Where letter case is ignored, two artifacts can have one place.
        is_another_artifact = (status.st_dev, status.st_ino) in self._written
        digest = None if is_another_artifact else _digest(path)
        return Local(digest, status.st_mode & 0o777, is_touched)

    def _came_from_here(self, member: tarfile.TarInfo, facts: Facts) -> bool:
        sources = self._sources
        return facts.source in (sources.of_folder, sources.of_file(member.name))

    def _place(self, member: tarfile.TarInfo) -> Path | None:
        parent, _, name = member.name.rpartition("/")
        if folder := self._folder(parent):
            return folder / name
        self._saved.skipped.append(member.name)
        return None

    def _folder(self, name: str) -> Path | None:
        """Makes it when it is first needed. None if it is a link, or lies under one."""
        if name not in self._folders:
            parent, _, last = name.rpartition("/")
            above = self._folder(parent)
            mode = self._folder_modes.get(name, 0o755) & 0o755 | 0o700
            self._folders[name] = above and self._make_folder(above / last, mode)
        return self._folders[name]

    def _make_folder(self, path: Path, mode: int) -> Path | None:
        if is_link(path):
            return None
        if path.exists() and not path.is_dir():
            free = next(other for other in names_beside(path) if not os.path.lexists(other))
            self._saved.beside[path] = free
            path = free
        path.mkdir(mode, exist_ok=True)
        return path


def _facts_of(member: tarfile.TarInfo) -> Facts:
    return Facts.parse(member.pax_headers.get("comment", ""))


@contextmanager
def _draft_for(target: Path) -> Iterator[Path]:
    draft = target.with_name(f".fumehood-{os.urandom(8).hex()}")
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def _write(source: IO[bytes], path: Path, mode: int) -> None:
    mode = 0o666 if IS_WINDOWS else mode & 0o777  # Windows replaces no read-only file
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        shutil.copyfileobj(source, file, 1 << 18)


def _make_link(path: Path, target: str) -> bool:
    """On Windows that takes a privilege, and some file systems have no links."""
    try:
        path.symlink_to(target.replace("/", os.sep))
    except OSError:
        return False
    return True


def _digest(path: Path) -> str | None:
    mode = path.lstat().st_mode
    if stat.S_ISLNK(mode):
        return sha256(os.fsencode(read_link(path))).hexdigest()
    if not stat.S_ISREG(mode) or not os.access(path, os.R_OK):
        return None
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()
