"""Chooses the files of an upload, as git would: `.gitignore` is honoured, and `.git` left out."""

import os
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pathspec import GitIgnoreSpec

from .tar import Member

_CHUNK = 1 << 18

_Rules = list[tuple[int, GitIgnoreSpec]]
"""Each with the length of its folder's path. The first that matches decides."""


@dataclass
class Selection:
    members: list[Member] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """What a workspace cannot hold: sockets, pipes, devices, and names that are not UTF-8."""

    @property
    def size(self) -> int:
        return sum(member.size for member in self.members)


def select(paths: Sequence[Path], exclude: Sequence[str] = ()) -> Selection:
    """A folder's contents go to the top of the workspace, and so does a single file."""
    selection = Selection()
    for given in paths:
        path = given.resolve(strict=True)
        if path.is_dir():
            _walk(path, GitIgnoreSpec.from_lines([*exclude, ".git"]), selection)
        else:
            _add(str(path), given.name, selection)
    return selection


def _walk(root: Path, excluded: GitIgnoreSpec, selection: Selection) -> None:
    top = os.path.join(root, "")
    folders = [(top, _rules_above(root))]
    while folders:
        folder, rules = folders.pop()
        rules = _read_rules(folder, ".gitignore") + rules
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            is_folder = entry.is_dir(follow_symlinks=False)
            path = entry.path + "/" * is_folder
            if not _is_ignored(path, [(len(top), excluded), *rules]):
                is_added = _add(entry.path, entry.path[len(top) :], selection)
                if is_added and is_folder:
                    folders.append((path, rules))


def _rules_above(root: Path) -> _Rules:
    """The rules of the repository that `root` lies in, if it lies in one."""
    rules: _Rules = []
    for folder in (root, *root.parents):
        prefix = os.path.join(folder, "")
        if folder != root:
            rules += _read_rules(prefix, ".gitignore")
        if (folder / ".git").exists():
            rules += _read_rules(prefix, ".git/info/exclude")
            # A folder that is named outright is wanted, even if the repository ignores it.
            return [] if _is_ignored(os.path.join(root, ""), rules) else rules
    return []


def _read_rules(folder: str, name: str) -> _Rules:
    path = Path(folder, name)
    if not path.is_file():
        return []
    return [
        (
            len(folder),
            GitIgnoreSpec.from_lines(path.read_text("utf-8-sig", "surrogateescape").split("\n")),
        )
    ]


def _is_ignored(path: str, rules: _Rules) -> bool:
    verdicts = (spec.check_file(path[start:]).include for start, spec in rules if path[start:])
    return next((verdict for verdict in verdicts if verdict is not None), False)


def _add(path: str, name: str, selection: Selection) -> bool:
    status = os.lstat(path)
    mode = stat.S_IMODE(status.st_mode)
    if stat.S_ISDIR(status.st_mode):
        member = Member(name, "dir", mode)
    elif stat.S_ISLNK(status.st_mode):
        member = Member(name, "link", mode, target=os.readlink(path))
    else:
        member = Member(
            name,
            "file",
            mode,
            status.st_size,
            status.st_mtime_ns,
            read_chunks(path, status.st_size),
        )
    is_special = member.kind == "file" and not stat.S_ISREG(status.st_mode)
    text = name + member.target
    if is_special or text.encode(errors="replace").decode() != text:
        selection.skipped.append(name)
        return False
    selection.members.append(member)
    return True


def read_chunks(path: str | Path, size: int) -> Iterator[bytes]:
    with open(path, "rb", buffering=0) as file:
        while chunk := file.read(min(size, _CHUNK)):
            size -= len(chunk)
            yield chunk
