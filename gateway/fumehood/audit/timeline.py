"""A task's records, with the whole arguments, outputs and file diffs that they name."""

import difflib
from collections.abc import Iterable, Iterator
from itertools import islice

from fumehood_audit import Record
from fumehood_sandbox import Entry

from ..errors import GatewayError
from .evidence import Evidence

_LARGEST_DIFFED_FILE = 256 << 10
_MOST_DIFFED_LINES = 3000  # difflib's time can grow with the square of these
_MOST_DIFFS = 200


def illustrate(evidence: Evidence) -> Record:
    record = evidence.whole_fields()
    if "workspace_before" not in record:  # which each call that ran has
        return record
    try:
        for stream in ("stdout", "stderr"):
            text = evidence.get(record[stream]["sha256"]).decode(errors="backslashreplace")
            record[stream] = record[stream] | {"text": text}
        changes = list(evidence.changes())
        record["diffs"] = [
            {"path": path, "diff": _diff(evidence, path, old, new, number < _MOST_DIFFS)}
            for number, (path, old, new) in enumerate(changes)
        ]
    except GatewayError as error:
        record["unavailable"] = str(error)
    return record


def _diff(
    evidence: Evidence, path: str, old: Entry | None, new: Entry | None, in_full: bool
) -> str:
    head = f"--- {path} ({describe(old)})\n+++ {path} ({describe(new)})\n"
    return head + "".join(_ended((in_full and diff_lines(evidence, old, new)) or ()))


def diff_lines(evidence: Evidence, old: Entry | None, new: Entry | None) -> list[str] | None:
    """The hunks of a unified diff. None if either side is too large, or is not text."""
    before, after = _lines(evidence, old), _lines(evidence, new)
    if before is None or after is None:
        return None
    return list(islice(difflib.unified_diff(before, after), 2, None))


def describe(entry: Entry | None) -> str:
    if entry is None:
        return "absent"
    if entry.kind == "link":
        return f"link to {entry.reference}"
    size = f", {entry.size} bytes, sha256 {entry.reference[:12]}" if entry.kind == "file" else ""
    return f"{entry.kind} {entry.mode:04o}{size}"


def _lines(evidence: Evidence, entry: Entry | None) -> list[str] | None:
    """None if it is too large, or is not text."""
    if entry is None or entry.kind != "file":
        return []
    if entry.size > _LARGEST_DIFFED_FILE:
        return None
    lines = evidence.get(entry.reference).splitlines(keepends=True)
    if len(lines) > _MOST_DIFFED_LINES or any(b"\0" in line for line in lines):
        return None
    return [line.decode(errors="backslashreplace") for line in lines]


def _ended(lines: Iterable[str]) -> Iterator[str]:
    return (
        line if line.endswith("\n") else f"{line}\n\\ No newline at the end\n" for line in lines
    )
