"""A workspace is data: a manifest of entries over a store of contents. It is never unpacked."""

from collections.abc import AsyncIterable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, Protocol

from .errors import WorkspaceError
from .profile import MAX_FILES
from .runner.wire import MAX_PATH, WORKSPACE

_PAGE = 4096
_MAX_NAME = 255
_MAX_PATH_BYTES_IN_ALL = 64 << 20


class Contents(Protocol):
    """File contents by SHA-256."""

    def read_files(self, entries: Iterable["Entry"]) -> Iterator[Iterable[bytes]]:
        """The chunks of each entry in turn. Only files have any."""

    async def write(self, chunks: AsyncIterable[bytes]) -> str: ...


class Entry(NamedTuple):
    kind: Literal["file", "dir", "link"]
    mode: int
    size: int = 0
    mtime_ns: int = 0
    reference: str = ""
    """A file's SHA-256, or a link's target."""


FOLDER = Entry("dir", 0o755)


class Change(NamedTuple):
    path: str
    change: Literal["added", "modified", "deleted"]
    entry: Entry


@dataclass(frozen=True, eq=False)
class Workspace:
    """Every entry's parent is a folder of the workspace, so no path leads through a link."""

    entries: Mapping[str, Entry] = field(default_factory=dict)

    @cached_property
    def room_needed(self) -> int:
        """In a container, each file takes whole pages."""
        return sum(-(-entry.size // _PAGE) for entry in self.entries.values()) * _PAGE

    def updated(self, changes: Mapping[str, Entry | None]) -> "Workspace":
        """With these entries set, or removed where None. Missing folders are made."""
        if not changes:
            return self
        entries = dict(self.entries)
        former_folders = {
            path
            for path, entry in changes.items()
            if (old := entries.pop(path, None)) and old.kind == "dir" != (entry and entry.kind)
        }
        if former_folders:
            entries = {p: e for p, e in entries.items() if former_folders.isdisjoint(_parents(p))}
        added = {path: entry for path, entry in changes.items() if entry}
        entries |= added
        for path, entry in added.items():
            check_entry(path, entry)
            for parent in _parents(path):
                if (known := entries.get(parent)) and known.kind != "dir":
                    raise WorkspaceError(f"{path!r} lies under {parent!r}, which is not a folder")
                if known:
                    break
                entries[parent] = FOLDER
            check_count(len(entries))
        check_count(len(entries), sum(map(len, entries)))
        return Workspace(entries)

    def changes_since(self, before: "Workspace") -> list[Change]:
        """A new modification time alone is no change."""
        if before is self:
            return []
        changes = [
            Change(path, "deleted", before.entries[path])
            for path in before.entries.keys() - self.entries.keys()
        ]
        for path, entry in self.entries.items():
            if (old := before.entries.get(path)) is None:
                changes.append(Change(path, "added", entry))
            elif old is not entry and old._replace(mtime_ns=entry.mtime_ns) != entry:
                changes.append(Change(path, "modified", entry))
        return sorted(changes)


def normalise(path: str) -> str:
    """The one spelling of a path: relative to the workspace, which is itself `.`."""
    parts: list[str] = [] if path.startswith("/") else [WORKSPACE[1:]]
    for part in path.split("/"):
        if part == "..":
            del parts[-1:]
        elif part not in ("", "."):
            parts.append(part)
    if parts[:1] != [WORKSPACE[1:]]:
        raise WorkspaceError(f"{path[:200]!r} lies outside {WORKSPACE}")
    relative = "/".join(parts[1:])
    if relative:
        _check_path(relative)
    return relative or "."


def check_entry(path: str, entry: Entry) -> None:
    _check_path(path)
    target = entry.reference
    if entry.kind == "link" and (not 0 < len(target.encode()) < _PAGE or "\0" in target):
        raise WorkspaceError(f"the link {path!r} has no usable target")


def check_count(entries: int, path_bytes: int = 0) -> None:
    if entries > MAX_FILES or path_bytes > _MAX_PATH_BYTES_IN_ALL:
        raise WorkspaceError(
            f"a workspace holds at most {MAX_FILES:,} files and folders, "
            f"with {_MAX_PATH_BYTES_IN_ALL >> 20} MB of paths"
        )


def _check_path(path: str) -> None:
    try:
        encoded = path.encode()
    except UnicodeEncodeError:
        raise WorkspaceError(f"the name {path[:200]!r} is not UTF-8") from None
    parts = encoded.split(b"/")
    if len(encoded) > MAX_PATH or max(map(len, parts)) > _MAX_NAME:
        raise WorkspaceError(
            f"{path[:200]!r} is too long: a path has at most {MAX_PATH} bytes, a name {_MAX_NAME}"
        )
    if b"\0" in encoded or not {b"", b".", b".."}.isdisjoint(parts):
        raise WorkspaceError(f"{path[:200]!r} is not a plain path within the workspace")


def _parents(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path
