"""Blots secrets out of what their hosts send back. It is a second line: those hosts are trusted."""

import json
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator
from urllib.parse import quote, quote_plus

_SHORTEST_DERIVED_FORM = 6  # a shorter piece of base64 turns up by chance


class Mask:
    """Masks a stream. Its length stays the same."""

    def __init__(self, values: Iterable[str]) -> None:
        values = list(values)
        self._forms = {form for value in values for form in spellings(value)}
        # No form is longer than this, which follows from the lengths and not from the contents.
        self._reach = 6 * max((len(value.encode()) for value in values), default=0)
        self._raw = b""
        self._masked = bytearray()

    def __bool__(self) -> bool:
        return bool(self._forms)

    def whole(self, data: bytes) -> bytes:
        return blot(data, self._forms)

    def feed(self, data: bytes) -> bytes:
        """How much is held back never depends on a match, or the timing would spell the secret.

        A secret that can go in a header has no newline, so whole lines pass at once.
        """
        if not self._forms:
            return data
        raw, masked = self._raw + data, self._masked + data
        _blot_into(masked, raw, self._forms)
        safe = max(len(raw) - self._reach, raw.rfind(b"\n") + 1)
        self._raw, self._masked = raw[safe:], masked[safe:]
        return bytes(masked[:safe])

    def finish(self) -> bytes:
        rest, self._raw, self._masked = bytes(self._masked), b"", bytearray()
        return rest


def blot(data: bytes, forms: Iterable[bytes]) -> bytes:
    masked = bytearray(data)
    _blot_into(masked, data, forms)
    return bytes(masked)


def _blot_into(masked: bytearray, raw: bytes, forms: Iterable[bytes]) -> None:
    """Each form is sought in the raw bytes, so secrets that overlap are all masked whole."""
    for form in forms:
        start = raw.find(form)
        while start >= 0:
            masked[start : start + len(form)] = b"*" * len(form)
            start = raw.find(form, start + 1)


def spellings(value: str) -> set[bytes]:
    """The value as it is, and as base64, JSON or a URL would spell it."""
    return {value.encode(), *(f for f in _forms(value) if len(f) >= _SHORTEST_DERIVED_FORM)}


def _forms(value: str) -> Iterator[bytes]:
    for offset in range(3):  # it may begin anywhere within what was encoded
        data = bytes(offset) + value.encode()
        core = b64encode(data)[-(-offset * 4 // 3) : len(data) * 4 // 3]
        yield from (core, core.replace(b"+", b"-").replace(b"/", b"_"), core.replace(b"/", b"\\/"))
    escaped = json.dumps(value)[1:-1]
    for_html = re.sub("[<>&]", lambda match: f"\\u{ord(match[0]):04x}", escaped)
    yield from (text.encode() for text in (escaped, escaped.replace("/", "\\/"), for_html))
    for text in (quote(value), quote(value, safe=""), quote_plus(value), quote(value, "!'()*")):
        yield from (text.encode(), re.sub("%..", lambda match: match[0].lower(), text).encode())
