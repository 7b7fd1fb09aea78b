"""What an upload does to a workspace. Each entry remembers the source that it came from."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fumehood_sandbox import Entry, Workspace

SOURCE = r"^[A-Za-z0-9_-]{1,64}$"
UNNAMED = "."
"""The source of the entries of an upload that named none, and of a task's `files`."""


class Upload(NamedTuple):
    workspace: Workspace
    source: str | None
    """The client's name for the folder that was packed."""


def lay_over(workspace: Workspace, uploads: Sequence[Upload]) -> tuple[Workspace, int]:
    """Also returns how many entries were removed because their source no longer has them."""
    removed = _no_longer_sent(workspace, uploads) if workspace.entries else []
    workspace = workspace.updated(dict.fromkeys(removed))
    for upload, _ in uploads:
        workspace = workspace.updated(upload.entries) if workspace.entries else upload
    return workspace, len(removed)


def _no_longer_sent(workspace: Workspace, uploads: Sequence[Upload]) -> list[str]:
    """A folder stays while it holds anything that stays, such as a file that a call made."""
    sources = {upload.source for upload in uploads}
    earlier = {path for path, entry in workspace.entries.items() if entry.source in sources}
    stale = earlier.difference(*(upload.workspace.entries for upload in uploads))
    staying = workspace.entries.keys() - stale if stale else ()
    return list(stale - _folders_of(staying))


def _folders_of(paths: Iterable[str]) -> set[str]:
    folders: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in folders:
            folders.add(path)
    return folders


def from_source(workspace: Workspace, source: str | None) -> Workspace:
    name = source or UNNAMED
    return Workspace({path: Entry(*entry[:5], name) for path, entry in workspace.entries.items()})
