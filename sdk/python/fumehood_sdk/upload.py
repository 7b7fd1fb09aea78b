"""Chooses the files of an upload: those that git would take, less what `exclude` names."""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .errors import FumehoodError
from .listing import Listing
from .patterns import Pattern, Patterns
from .places import IS_WINDOWS, read_link
from .repository import Sources
from .tar import Member

_CHUNK = 1 << 18


class ExcludeError(FumehoodError):
    def __init__(self, pattern: str, reason: str) -> None:
        super().__init__("invalid_request", f"excluding {pattern!r} cannot take effect: {reason}")


@dataclass
class Selection:
    members: list[Member] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """What a workspace cannot hold: sockets, pipes, devices, and names that are not UTF-8."""
    source: str | None = None
    """Names the folder or the file. A selection of several has none."""

    @property
    def size(self) -> int:
        return sum(member.size for member in self.members)


def select(paths: Sequence[Path], exclude: Sequence[str] = ()) -> Selection:
    """A folder's contents go to the top of the workspace, and so does a single file."""
    sources = set(map(source_of, paths))
    selection = Selection(source=sources.pop() if len(sources) == 1 else None)
    for given in paths:
        path = given.resolve(strict=True)
        if path.is_dir():
            _add_folder(path, [line.replace(os.sep, "/") for line in exclude], selection)
        else:
            _add(str(path), given.name, path.stat(), False, selection)
    return selection


def source_of(path: Path) -> str:
    if path.is_dir():
        return Sources(path.resolve()).of_folder
    return Sources(path.parent.resolve()).of_file(path.name)


def _add_folder(root: Path, exclude: Sequence[str], selection: Selection) -> None:
    listing = Listing(root, Patterns([_parse_exclude(line, root) for line in exclude], ""))
    top = os.path.join(root, "")
    for line in exclude:
        name = line[1:].strip("/")
        is_missing = name not in listing.found and os.path.lexists(top + name)
        if line.startswith("!") and "/" in name and is_missing:
            raise ExcludeError(line, "a folder above it is left out; bring that back first")
    for name, status in sorted(listing.found.items()):
        _add(top + name, name, status, name in listing.executables, selection)


def _parse_exclude(line: str, root: Path) -> Pattern:
    if re.match(r"!(.*/)?\.git(/| *$)", line):
        raise ExcludeError(line, ".git is never uploaded")
    is_absolute = line.removeprefix("!").startswith(f"{root.as_posix()}/")
    if is_absolute and not os.path.exists(f"{root}/{root}"):  # /app may hold a folder named app
        raise ExcludeError(line, "give the path within the folder, such as /build")
    if not (pattern := Pattern.parse(os.fsencode(line))):
        raise ExcludeError(
            line,
            "as a line of .gitignore it matches nothing. Write /build for ./build, "
            "and put a backslash before a leading # or a lone [",
        )
    return pattern


def _add(
    path: str, name: str, status: os.stat_result, is_executable: bool, selection: Selection
) -> None:
    mode, mtime_ns = stat.S_IMODE(status.st_mode), status.st_mtime_ns
    if IS_WINDOWS:  # which has no modes, so they are those of a checkout
        mode = 0o755 if is_executable or stat.S_ISDIR(status.st_mode) else 0o644
    if stat.S_ISDIR(status.st_mode):
        member = Member(name, "dir", mode, 0, mtime_ns)
    elif stat.S_ISLNK(status.st_mode):
        member = Member(name, "link", mode, 0, mtime_ns, target=read_link(path))
    else:
        size = status.st_size
        member = Member(name, "file", mode, size, mtime_ns, read_chunks(path, size))
    is_special = member.kind == "file" and not stat.S_ISREG(status.st_mode)
    text = name + member.target
    if is_special or text.encode(errors="replace").decode() != text:
        selection.skipped.append(name)
    else:
        selection.members.append(member)


def read_chunks(path: str | Path, size: int) -> Iterator[bytes]:
    with open(path, "rb", buffering=0) as file:
        while chunk := file.read(min(size, _CHUNK)):
            size -= len(chunk)
            yield chunk
