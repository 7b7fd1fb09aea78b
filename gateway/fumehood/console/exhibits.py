"""What a step stored: its arguments, output and diffs, and the workspace after it.

All of it is checked against the digests on record, and is read in the auditor's thread.
"""

import time
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from fumehood_audit import Record
from fumehood_sandbox import HOME, Entry, is_in_home

from ..audit.evidence import Evidence
from ..audit.timeline import describe, diff_lines
from ..errors import GatewayError
from ..store import manifests

LARGEST_SHOWN_FILE = 256 << 10
MOST_LISTED = 500

_MOST_DIFFS = 20
_DIFF_SECONDS = 0.1  # of this thread's own time, which every auditor shares
_MOST_DIFF_CHARACTERS = 200_000


class Change(NamedTuple):
    path: str
    how: str
    sides: str
    lines: list[str] | None


@dataclass
class Outcome:
    streams: dict[str, str] = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)
    unavailable: str | None = None


@dataclass
class Place:
    """A folder or a file of a workspace."""

    path: str
    entry: Entry | None = None
    children: list[tuple[str, Entry]] = field(default_factory=list)
    count: int = 0
    text: str | None = None
    change: Change | None = None
    changed: dict[str, str] = field(default_factory=dict)
    """What the step did to each child, or to something within it."""
    home: str | None = None
    """The path of HOME, if it holds anything."""
    unavailable: str | None = None

    @property
    def top(self) -> str:
        """The path of the tree that it lies in: HOME's, or the workspace's, which is empty."""
        return HOME if is_in_home(f"{self.path}/") else ""

    @property
    def trail(self) -> list[tuple[str, str]]:
        """The name and the path of each step from the top down to it."""
        names = self.path.split("/")
        steps = [(name, "/".join(names[:count])) for count, name in enumerate(names, 1)]
        return [(name, path) for name, path in steps if len(path) > len(self.top)]


def outcome_of(evidence: Evidence, finished: Record) -> Outcome:
    outcome, room = Outcome(), _MOST_DIFF_CHARACTERS
    if "workspace_before" not in finished:  # a crash cut it short
        return outcome
    try:
        for name in ("stdout", "stderr"):
            data = evidence.get(finished[name]["sha256"])
            outcome.streams[name] = data.decode(errors="surrogateescape")
        diffs, deadline = 0, time.thread_time() + _DIFF_SECONDS
        for path, old, new in islice(evidence.changes(), MOST_LISTED):
            in_full = diffs < _MOST_DIFFS and room > 0 and time.thread_time() < deadline
            change = _change(evidence, path, old, new, in_full)
            diffs, room = diffs + bool(change.lines), room - sum(map(len, change.lines or ()))
            outcome.changes.append(change)
    except GatewayError as error:
        outcome.unavailable = str(error)
    return outcome


def entries_of(evidence: Evidence, workspace: str) -> dict[str, Entry]:
    pages = manifests.page_digests(evidence.get, workspace)
    return dict(item for page in pages for item in manifests.entries(evidence.get(page)))


def place_in(evidence: Evidence, workspace: str, path: str, finished: Record | None) -> Place:
    """`evidence` is that of `finished`, if the step has one."""
    place, prefix = Place(path), f"{path}/" if path else ""
    try:
        entries = entries_of(evidence, workspace)
        place.entry = entry = entries.get(path)
        place.home = HOME if any(map(is_in_home, entries)) else None
        for changed, old, new in evidence.changes() if "workspace" in (finished or {}) else ():
            if changed == path:
                place.change = _change(evidence, path, old, new, True)
            elif changed.startswith(prefix):
                child, slash, _ = changed.removeprefix(prefix).partition("/")
                place.changed.setdefault(child, "modified" if slash else _how(old, new))
        if entry and entry.kind == "file" and entry.size <= LARGEST_SHOWN_FILE:
            data = evidence.get(entry.reference)
            place.text = None if b"\0" in data else data.decode(errors="surrogateescape")
    except GatewayError as error:
        place.unavailable = str(error)
        return place
    within = ((n.removeprefix(prefix), e) for n, e in entries.items() if n.startswith(prefix))
    children = sorted((item for item in within if "/" not in item[0]), key=_folders_first)
    place.children, place.count = children[:MOST_LISTED], len(children)
    return place


def _change(
    evidence: Evidence, path: str, old: Entry | None, new: Entry | None, in_full: bool
) -> Change:
    sides = " → ".join(describe(side).partition(", sha256")[0] for side in (old, new) if side)
    return Change(path, _how(old, new), sides, diff_lines(evidence, old, new) if in_full else None)


def _how(old: Entry | None, new: Entry | None) -> str:
    return "added" if old is None else "deleted" if new is None else "modified"


def _folders_first(child: tuple[str, Entry]) -> tuple[bool, str]:
    return child[1].kind != "dir", child[0]
