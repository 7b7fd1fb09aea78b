"""What can be asked of the log, and the terms by which a record answers."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b

from .records import Record

FIELDS = {
    "event": "event",
    "session": "session_id",
    "task": "task_id",
    "tool": "tool",
    "decision": "decision",
    "status": "status",
    "host": "host",
    "secret": "secret",
}
"""The facets that are one field of a record. There are also key, credential, path and label."""

_LISTS = {"host": "hosts", "secret": "secrets"}
# Chinese, Japanese and Thai put no spaces between words, so each character counts as one.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_LONGEST_WORD = 64


@dataclass(frozen=True)
class Query:
    """A record must meet all of it."""

    facets: Sequence[tuple[str, str]] = ()
    words: str = ""
    since: str = ""
    until: str = "~"
    """RFC 3339 in UTC, compared as text. `until` is the first moment that is left out."""

    def terms(self) -> list[str]:
        return [term(*facet) for facet in self.facets] + list(words(self.words))


@lru_cache(4096)
def term(facet: str, value: str) -> str:
    """Ends in a character that no word has, so that no argument can pass for a facet."""
    return (
        blake2b(f"{facet}={value}".encode(errors="surrogatepass"), digest_size=10).hexdigest() + "§"
    )


def words(text: str) -> set[str]:
    return {word[:_LONGEST_WORD] for word in _WORD.findall(text.casefold())}


def label_terms(labels: Mapping[str, str]) -> str:
    return " ".join(term("label", f"{name}={value}") for name, value in labels.items())


def terms(record: Record) -> Iterator[str]:
    """All but the labels, which a record has from its task."""
    for facet in ("key", "credential"):
        if value := record["actor"][facet]:
            yield term(facet, value)
    for facet, name in FIELDS.items():
        if value := record.get(name):
            yield term(facet, value)
    for facet, name in _LISTS.items():
        yield from (term(facet, value) for value in record.get(name, ()))
    arguments = record.get("arguments") or {}
    paths = {change["path"] for change in record.get("changes", ())}
    paths |= {path for path in (record.get("path"), arguments.get("path")) if isinstance(path, str)}
    yield from (term("path", path) for path in _with_folders(paths))
    if arguments or "input" in record:
        yield from words(" ".join(_texts([arguments, record.get("input")])))


def _with_folders(paths: set[str]) -> set[str]:
    found = set()
    for path in (path[:4096] for path in paths):
        while path and path not in found:
            found.add(path)
            path = path.rpartition("/")[0]
    return found


def _texts(value: object) -> Iterator[str]:
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            pending += value.values()
        elif isinstance(value, list):
            pending += value
        elif value is not None:
            yield str(value)
