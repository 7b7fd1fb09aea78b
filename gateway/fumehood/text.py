"""Shortening text, and making it safe to show."""

import difflib
from collections.abc import Iterable

SAVE_AS_UTF8 = (
    "save it as UTF-8 (in Windows PowerShell, `>` writes UTF-16: use `Out-File -Encoding utf8`)"
)


def nearest(name: str, known: Iterable[str]) -> str:
    """A clause that suggests the known name most like `name`."""
    close = difflib.get_close_matches(name[:100].lower(), list(known), 1, 0.5)
    return f"; did you mean {close[0]}?" if close else ""


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def keep_ends(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    half = length // 2
    return f"{text[:half]}\n[... the middle is left out ...]\n{text[len(text) - half :]}"


def well_formed(text: str) -> str:
    """JSON can carry half of a surrogate pair, which UTF-8 cannot. Halves that meet are joined."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def printable(text: str, keep: str = "") -> str:
    """Control characters, escape sequences and bidirectional marks become visible text."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in keep else ascii(c)[1:-1] for c in text)
