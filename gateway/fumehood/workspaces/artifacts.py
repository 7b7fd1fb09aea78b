"""Which files a task's `artifacts` name.

A pattern is anchored at the workspace. `*`, `?` and `[...]` stay within one name, `**` spans any
number of folders, and a folder brings all that it holds.
"""

import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase

from fumehood_sandbox import Entry, Workspace, normalise

_WILDCARD = re.compile(r"[*?\[]")


def check_patterns(patterns: Sequence[str]) -> None:
    for pattern in patterns:
        normalise(pattern)


def select(workspace: Workspace, patterns: Sequence[str]) -> dict[str, Entry]:
    is_wanted, entries = matcher(patterns), workspace.without_home.entries
    return {path: entry for path, entry in sorted(entries.items()) if is_wanted(path)}


def is_named(patterns: Sequence[str]) -> Callable[[str], bool]:
    """Whether a pattern matches a path, and begins with a name that has no wildcard."""
    return matcher([each for each in patterns if not _is_wild(normalise(each).partition("/")[0])])


def matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    parts = [normalise(pattern).split("/") for pattern in patterns]
    parts = [["**"] if pattern == ["."] else pattern for pattern in parts]
    return lambda path: any(_matches(pattern, path.split("/")) for pattern in parts)


def _is_wild(name: str) -> bool:
    return name == "." or bool(_WILDCARD.search(name))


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
