"""A workspace as stored content: a root that lists pages, each a JSON array of entries.

Where a page ends depends on the path there and on nothing else. So a change to one file makes one
new page, and the other pages are stored already.
"""

import zlib
from collections.abc import Callable, Iterator

from pydantic_core import from_json, to_json

from fumehood_sandbox import Entry, Workspace

from .contents import EMPTY, Contents

FORMAT_VERSION = 1

_AVERAGE_PAGE = 128


def save(contents: Contents, workspace: Workspace) -> str:
    """Returns the workspace's digest."""
    if not workspace.entries:
        return EMPTY
    pages = [contents.put(to_json(page)) for page in _pages(workspace)]
    digest = contents.put(to_json({"version": FORMAT_VERSION, "pages": pages}), is_manifest=True)
    contents.flush()
    return digest


def keep(contents: Contents, digest: str) -> None:
    """Start a stored workspace's retention anew."""
    contents.put(contents.get(digest), is_manifest=True)
    contents.flush()


def load(contents: Contents, digest: str) -> Workspace:
    pages = page_digests(contents.get, digest)
    return Workspace(dict(item for page in pages for item in entries(contents.get(page))))


def page_digests(get: Callable[[str], bytes], digest: str) -> list[str]:
    return [] if digest == EMPTY else list(from_json(get(digest))["pages"])


def entries(page: bytes) -> Iterator[tuple[str, Entry]]:
    return ((fields[0], Entry._make(fields[1:])) for fields in from_json(page, cache_strings=False))


def _pages(workspace: Workspace) -> Iterator[list[tuple[object, ...]]]:
    page: list[tuple[object, ...]] = []
    for path, entry in sorted(workspace.entries.items()):
        page.append((path, *entry))
        if zlib.crc32(path.encode()) % _AVERAGE_PAGE == 0:
            yield page
            page = []
    if page:
        yield page
