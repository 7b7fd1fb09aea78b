"""A task's records, with the whole arguments, outputs and file diffs that they name."""

import difflib
from collections.abc import Iterator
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
    head = f"--- {path} ({_describe(old)})\n+++ {path} ({_describe(new)})\n"
    texts = [_lines(evidence, entry) if in_full else None for entry in (old, new)]
    if texts[0] is None or texts[1] is None:
        return head
    return head + "".join(_ended(islice(difflib.unified_diff(texts[0], texts[1]), 2, None)))


def _describe(entry: Entry | None) -> str:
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


def _ended(lines: Iterator[str]) -> Iterator[str]:
    return (
        line if line.endswith("\n") else f"{line}\n\\ No newline at the end\n" for line in lines
    )
