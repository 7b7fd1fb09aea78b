"""A workspace as stored content: a root that lists pages, each a JSON array of entries.

Where a page ends depends on the path there and on nothing else. So a change to one file makes one
new page, and the other pages are stored already.

Version 2 adds the files of HOME, an entry's last two fields, and an upload's `source` in its root.
"""

import zlib
from collections.abc import Callable, Iterator
from weakref import WeakKeyDictionary

from pydantic_core import from_json, to_json

from fumehood_sandbox import Entry, Workspace

from .contents import EMPTY, Contents

FORMAT_VERSION = 2

_AVERAGE_PAGE = 128

_Page = list[tuple[str, Entry]]
_saved: WeakKeyDictionary[Workspace, dict[str, tuple[_Page, str]]] = WeakKeyDictionary()
"""Of each workspace that is still in memory: its pages and their digests, by their first path."""


def save(
    contents: Contents,
    workspace: Workspace,
    before: Workspace | None = None,
    source: str | None = None,
) -> str:
    """Returns the workspace's digest. Pages that it shares with `before` are not stored again."""
    if not workspace.entries and not source:
        return EMPTY
    earlier, pages, saved = _saved.get(before, {}) if before else {}, [], {}
    for page in _pages(workspace):
        old_page, digest = earlier.get(page[0][0], (None, ""))
        if page != old_page:
            digest = contents.put(to_json([(path, *entry) for path, entry in page]))
        pages.append(digest)
        saved[page[0][0]] = page, digest
    root = {"version": FORMAT_VERSION, "pages": pages} | ({"source": source} if source else {})
    digest = contents.put(to_json(root), is_manifest=True)
    contents.flush()
    _saved[workspace] = saved
    return digest


def keep(contents: Contents, digest: str) -> None:
    """Start a stored workspace's retention anew."""
    contents.put(contents.get(digest), is_manifest=True)
    contents.flush()


def load(contents: Contents, digest: str) -> Workspace:
    pages = page_digests(contents.get, digest)
    return Workspace(dict(item for page in pages for item in entries(contents.get(page))))


def source_of(contents: Contents, digest: str) -> str | None:
    return None if digest == EMPTY else from_json(contents.get(digest)).get("source")


def page_digests(get: Callable[[str], bytes], digest: str) -> list[str]:
    return [] if digest == EMPTY else list(from_json(get(digest))["pages"])


def entries(page: bytes) -> Iterator[tuple[str, Entry]]:
    return ((fields[0], Entry(*fields[1:])) for fields in from_json(page, cache_strings=False))


def _pages(workspace: Workspace) -> Iterator[_Page]:
    page: _Page = []
    for item in sorted(workspace.entries.items()):
        page.append(item)
        if zlib.crc32(item[0].encode()) % _AVERAGE_PAGE == 0:
            yield page
            page = []
    if page:
        yield page
