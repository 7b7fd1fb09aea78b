"""Which files a task's `artifacts` name.

A pattern is anchored at the workspace. `*`, `?` and `[...]` stay within one name, `**` spans any
number of folders, and a folder brings all that it holds.
"""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from fumehood_sandbox import Entry, Workspace, normalise


def check_patterns(patterns: Sequence[str]) -> None:
    for pattern in patterns:
        normalise(pattern)


def select(workspace: Workspace, patterns: Sequence[str]) -> dict[str, Entry]:
    parts = [normalise(pattern).split("/") for pattern in patterns]
    parts = [["**"] if pattern == ["."] else pattern for pattern in parts]
    return {
        path: entry
        for path, entry in sorted(workspace.entries.items())
        if any(_matches(pattern, path.split("/")) for pattern in parts)
    }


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
