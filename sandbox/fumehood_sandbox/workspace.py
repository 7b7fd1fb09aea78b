"""A workspace is data: a manifest of entries over a store of contents. It is never unpacked."""

from collections.abc import AsyncIterable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from typing import Literal, NamedTuple, Protocol

from .errors import WorkspaceError
from .profile import MAX_FILES
from .runner.wire import HOME, MAX_PATH, WORKSPACE

_IN_HOME = f"{HOME}/"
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
    source: str = ""
    """The source of the upload that brought it, if one did."""
    uploaded: str = ""
    """Its `digest` in that upload, once a call has changed it."""

    @property
    def digest(self) -> str:
        """The SHA-256 of a file's content, or of a link's target."""
        is_file = self.kind == "file"
        return self.reference if is_file else sha256(self.reference.encode()).hexdigest()

    def differs_from(self, other: "Entry") -> bool:
        """A new modification time alone is no difference."""
        return (self.kind, self.mode, self.reference) != (other.kind, other.mode, other.reference)

    def in_place_of(self, old: "Entry | None") -> "Entry":
        """A call may change an uploaded file, but that does not change where it came from."""
        if not old or not old.source or (old.kind == "dir") != (self.kind == "dir"):
            return self
        uploaded = old.digest if self.differs_from(old) else ""
        return self._replace(source=old.source, uploaded=old.uploaded or uploaded)


FOLDER = Entry("dir", 0o755)


class Change(NamedTuple):
    path: str
    change: Literal["added", "modified", "deleted"]
    entry: Entry


@dataclass(frozen=True, eq=False)
class Workspace:
    """The files of /workspace, by relative paths, and those of HOME, by absolute ones.

    Every entry's parent is a folder of the workspace, so no path leads through a link.
    """

    entries: Mapping[str, Entry] = field(default_factory=dict)

    @cached_property
    def room_needed(self) -> int:
        """In a container, each file takes whole pages."""
        return sum(-(-entry.size // _PAGE) for entry in self.entries.values()) * _PAGE

    @property
    def without_home(self) -> "Workspace":
        return self._less_home or self

    @cached_property
    def _less_home(self) -> "Workspace | None":
        entries = {path: entry for path, entry in self.entries.items() if not is_in_home(path)}
        return Workspace(entries) if len(entries) < len(self.entries) else None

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
        """Those in HOME come last, so that an installation does not crowd out the work."""
        if before is self:
            return []
        changes = [
            Change(path, "deleted", before.entries[path])
            for path in before.entries.keys() - self.entries.keys()
        ]
        for path, entry in self.entries.items():
            if (old := before.entries.get(path)) is None:
                changes.append(Change(path, "added", entry))
            elif old is not entry and entry.differs_from(old):
                changes.append(Change(path, "modified", entry))
        return sorted(changes, key=lambda change: (is_in_home(change.path), change.path))


def is_in_home(path: str) -> bool:
    return path.startswith(_IN_HOME)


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
    _check_path(path.removeprefix(_IN_HOME))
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
    while (path := path.rpartition("/")[0]) not in ("", HOME):
        yield path
