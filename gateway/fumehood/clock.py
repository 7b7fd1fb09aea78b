"""Spans of time as people type them, and times as the gateway writes them."""

import re
import time
from contextlib import suppress
from datetime import UTC, datetime

from .text import clip

# The longest unit comes first, and so it must in a span: in `1m 15d`, the `m` is a month.
_UNITS = {
    "w|weeks?": 7 * 86400,
    "d|days?": 86400,
    "h|hrs?|hours?": 3600,
    "(?-i:m)|mins?|minutes?": 60,
    "s|secs?|seconds?": 1,
    "ms": 0.001,
}
_SPAN = "".join(rf"(?:(\d{{1,9}}(?:\.\d+)?) ?(?:{unit}) ?)?" for unit in _UNITS)
_MONTHS_OR_YEARS = r"\d ?(M|(?i:mos?|mons?|months?|y|yrs?|years?))(?![A-Za-z])"


def parse_span(text: str) -> float:
    """Reads `90s`, `1h30m` or `2 days`, as seconds. Raises `ValueError`, which names the remedy."""
    text = text.strip()
    if text and (span := re.fullmatch(_SPAN, text, re.IGNORECASE)):
        parts = zip(span.groups("0"), _UNITS.values(), strict=True)
        return sum(float(number) * seconds for number, seconds in parts)
    if re.search(_MONTHS_OR_YEARS, text):
        problem = "reads as months or years, which vary in length; write days (90d) or minutes (3m)"
    elif text.isdigit():
        problem = "has no unit; add s, m, h or d, for seconds, minutes, hours or days"
    else:
        problem = "is not a span of time such as 30s, 10m, 1h30m or 90d"
    raise ValueError(f"{clip(text, 64)!r} {problem}")


def parse_timeout(text: str) -> float:
    """A span after which something ends. Zero is refused, since many programs take it as never."""
    if (seconds := parse_span(text)) < 0.001:
        raise ValueError(f"{clip(text, 64)!r} would end it at once; give a span such as 10m or 90d")
    return seconds


def span_seconds(text: str) -> float | None:
    """None for what is not a span, or could be read in two ways."""
    with suppress(ValueError):
        return parse_span(text)
    return None


def timestamp(seconds: float | None = None) -> str:
    """RFC 3339, in UTC. Of two such texts, the earlier sorts first."""
    moment = datetime.fromtimestamp(time.time() if seconds is None else seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
