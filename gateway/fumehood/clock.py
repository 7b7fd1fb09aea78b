import re
import time
from datetime import UTC, datetime

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_SPAN = re.compile(
    r"(\d{1,9}(?:\.\d+)?) ?"
    r"(ms|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?)?|d(?:ays?)?|w(?:eeks?)?) ?"
)


def span_seconds(text: str) -> float | None:
    """Reads `90s`, `1h30m` or `2 days`."""
    text = text.lower()
    if not text or _SPAN.sub("", text):
        return None
    parts = _SPAN.findall(text)
    return sum(float(number) * _SECONDS.get(unit, _SECONDS[unit[0]]) for number, unit in parts)


def timestamp(seconds: float | None = None) -> str:
    """RFC 3339, in UTC. Of two such texts, the earlier sorts first."""
    moment = datetime.fromtimestamp(time.time() if seconds is None else seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
