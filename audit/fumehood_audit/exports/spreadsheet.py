"""CSV that is safe to open in a spreadsheet."""

import csv
import io
import json
from collections.abc import Iterable

from ..records import Entry

_ACTOR = ("key", "credential", "address")
_FIELDS = ("task_id", "session_id", "call_id", "tool", "decision", "status", "arguments")
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def header() -> bytes:
    """The byte-order mark makes Excel read UTF-8."""
    return b"\xef\xbb\xbf" + _row(["seq", "time", "event", *_ACTOR, *_FIELDS, "more"])


def row(entry: Entry) -> bytes:
    record = entry.parse()
    actor = record.pop("actor")
    cells = [record.pop(name) for name in ("seq", "time", "event")]
    cells += [actor[name] for name in _ACTOR] + [record.pop(name, None) for name in _FIELDS]
    return _row([*cells, {name: record[name] for name in record if name not in ("v", "salt")}])


def _row(cells: Iterable[object]) -> bytes:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerow(map(_cell, cells))
    return text.getvalue().encode()


def _cell(value: object) -> str:
    if value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if not text.isprintable():
        text = "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)
    # Where the list separator is a semicolon, a cell can begin after any of those.
    parts = text.split(";")
    return ";".join(
        f"'{part}" if part.lstrip(' "').startswith(_FORMULA_STARTS) else part for part in parts
    )
