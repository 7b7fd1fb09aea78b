"""Which files a task's `artifacts` name.

A pattern is anchored at the workspace. `*`, `?` and `[...]` stay within one name, `**` spans any
number of folders, and a folder brings all that it holds.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from fumehood_sandbox import Entry, Workspace, normalise

from .uploads import UNNAMED

_WILDCARD = re.compile(r"[*?\[]")


def check_patterns(patterns: Sequence[str]) -> None:
    for pattern in patterns:
        normalise(pattern)


def select(workspace: Workspace, patterns: Sequence[str]) -> dict[str, Entry]:
    parts = [normalise(pattern).split("/") for pattern in patterns]
    parts = [["**"] if pattern == ["."] else pattern for pattern in parts]
    return {
        path: entry
        for path, entry in sorted(workspace.without_home.entries.items())
        if any(_matches(pattern, path.split("/")) for pattern in parts)
    }


def facts_of(artifacts: Iterable[tuple[str, Entry]], patterns: Sequence[str]) -> Iterator[str]:
    """What a client needs, as JSON, to tell whether each artifact may replace a local file."""
    parts = [normalise(pattern).split("/") for pattern in patterns]
    naming = [pattern for pattern in parts if not _WILDCARD.search(pattern[0])]
    for path, entry in artifacts:
        facts = {
            "named": any(_matches(pattern, path.split("/")) for pattern in naming),
            "changed": bool(entry.uploaded or not entry.source),
            "source": None if entry.source in ("", UNNAMED) else entry.source,
            "uploaded": (entry.uploaded or entry.digest) if entry.source else None,
        }
        yield "" if entry.kind == "dir" else json.dumps(facts)


def _matches(pattern: list[str], names: list[str]) -> bool:
    """Tracks each number of names that the pattern so far can span, so nothing backtracks."""
    spans = {0}
    for part in pattern:
        if part == "**":
            spans = set(range(min(spans), len(names) + 1))
        else:
            spans = {n + 1 for n in spans if n < len(names) and fnmatchcase(names[n], part)}
        if not spans:
            return False
    return True
