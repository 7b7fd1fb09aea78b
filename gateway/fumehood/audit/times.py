"""Times as people type them. What could be read in two ways is refused."""

import re
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from ..clock import span_seconds
from ..text import clip
from .days import EXAMPLES, parse_days

_LONGEST = 100
_OFFSET_EXAMPLES = "such as +02:00 or UTC-5"

_COMPACT = re.compile(r"(?<=^\d{8}T)(\d\d)(\d\d)(\d\d)", re.IGNORECASE)
_CLOCK = re.compile(
    r"(?:(?<=\d)T|(?<!\S)(?:at )?)(?P<hour>\d\d?)(?=:| ?[ap]m)"
    r"(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?)?"
    r"(?: ?(?P<half>[ap])m\b)?(?![\d:.])",
    re.IGNORECASE,
)
_RANGE = re.compile(r"(?<!\S)\d\d?(:\d\d| ?[ap]m)-\d|^[\d:]+ -\d+:", re.IGNORECASE)
# The name that some programs print after an offset adds nothing to it.
_OFFSET = re.compile(
    r"(?:^|(?<= ))(?:(?:UTC|GMT) ?)?(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>[0-5]\d))?"
    r"(?: \(.*\)$|(?<=\d{4}) (?-i:[A-Z]{3,5})$)?(?!\S)",
    re.IGNORECASE,
)
_UTC = re.compile(r"(?<!\S)(Z|UTC|GMT)(?!\S)", re.IGNORECASE)
_PLACE = re.compile(r"(?<!\S)[A-Za-z]+(/[A-Za-z_-]+){1,2}$")
_ABBREVIATION = re.compile(r"^ ([A-Z]{1,5})(?= \d{4}$|$)")


def parse_time(
    text: str, is_end: bool, zone: tzinfo | None = UTC, now: datetime | None = None
) -> str:
    """Returns RFC 3339 in UTC. A day or a month, as the end of a range, is included whole.

    A time that names no zone is in `zone`, and None is this machine's. Raises `ValueError`.
    """
    words = " ".join(text.replace("\N{MINUS SIGN}", "-").split())
    try:
        moment = _moment(words, is_end, zone, now or datetime.now(UTC)).astimezone(UTC)
    except OverflowError:
        raise ValueError(f"{text!r} is out of range; {EXAMPLES}") from None
    except ValueError as problem:
        raise ValueError(f"{clip(text, _LONGEST)!r} {problem}") from None
    return moment.isoformat(timespec="microseconds").replace("+00:00", "Z")


def _moment(text: str, is_end: bool, zone: tzinfo | None, now: datetime) -> datetime:
    if len(text) > _LONGEST or not text[:1].isalnum():
        raise ValueError(f"is not a time; {EXAMPLES}")
    if text.lower() == "now":
        return now
    if (seconds := span_seconds(re.sub(r"(?i) ago$", "", text))) is not None:
        return now - timedelta(seconds=seconds)
    if clock := _CLOCK.search(_COMPACT.sub(r"\1:\2:\3", text)):
        return _time_of_day(clock, is_end, zone, now)
    day, zone = _take_zone(text, zone)
    if not day.strip(",") or re.search(r"(?i)(?<!UTC|GMT) [+-]", text):  # `today -7` is no offset
        raise ValueError(f"is not a time; {EXAMPLES}")
    first, after = parse_days(day, now.astimezone(zone).date(), is_end)
    return datetime.combine(after if is_end else first, time(), zone)


def _time_of_day(
    clock: re.Match[str], is_end: bool, zone: tzinfo | None, now: datetime
) -> datetime:
    if _RANGE.search(clock.string):
        raise ValueError("could be a range; give its ends apart, or write an offset as UTC-5")
    rest, zone = _take_zone(clock.string[clock.end() :], zone)
    abbreviation = None
    if named := _ABBREVIATION.match(rest):
        abbreviation, rest = named[1], rest[named.end() :]
    day = f"{clock.string[: clock.start()]} {rest}".strip(" ,")
    first, after = parse_days(day, now.astimezone(zone).date(), is_end)
    if (after - first).days > 1:
        raise ValueError(f"names no day; {EXAMPLES}")
    moment = _only_reading(datetime.combine(first, _read_clock(clock), zone), abbreviation)
    if not day and not is_end and moment > now:
        raise ValueError("is still to come today; name the day, as in yesterday 23:00")
    return moment


def _read_clock(clock: re.Match[str]) -> time:
    hour, minute, second = (int(clock[name] or 0) for name in ("hour", "minute", "second"))
    if hour > (12 if clock["half"] else 23) or minute > 59 or second > 59:
        raise ValueError("is not a time of day such as 14:00 or 2pm")
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"].lower() == "p")
    return time(hour, minute, second, int((clock["fraction"] or "").ljust(6, "0")[:6]))


def _take_zone(text: str, default: tzinfo | None) -> tuple[str, tzinfo | None]:
    """The rest of the text, and the zone that it names. UTC+2 is east of Greenwich."""
    if found := _OFFSET.search(text):
        offset = timedelta(hours=int(found["hours"]), minutes=int(found["minutes"] or 0))
        if offset > timedelta(hours=14):
            raise ValueError(f"has an offset that no place has; give one {_OFFSET_EXAMPLES}")
        zone: tzinfo = timezone(-offset if found["sign"] == "-" else offset)
    elif found := _UTC.search(text):
        zone = UTC
    elif found := _PLACE.search(text):
        try:
            zone = ZoneInfo(found[0])
        except (ZoneInfoNotFoundError, OSError):
            raise ValueError("names no known zone; write one such as Europe/Berlin") from None
    else:
        return text, default
    return f"{text[: found.start()].rstrip()},{text[found.end() :]}", zone


def _only_reading(shown: datetime, abbreviation: str | None) -> datetime:
    """The one moment at which the zone's clocks show this.

    An abbreviation counts just where it is the zone's own: CST and IST each name several.
    """
    moments = {shown.replace(fold=fold, microsecond=0).timestamp() for fold in (0, 1)}
    if abbreviation:
        moments = {m for m in moments if _zone_name(m, shown.tzinfo) == abbreviation}
        if not moments:
            raise ValueError(f"has a zone that is unclear; give an offset {_OFFSET_EXAMPLES}")
    if len(moments) > 1:
        raise ValueError(f"falls where the clocks change; add an offset {_OFFSET_EXAMPLES}")
    return datetime.fromtimestamp(moments.pop(), UTC).replace(microsecond=shown.microsecond)


def _zone_name(seconds: float, zone: tzinfo | None) -> str | None:
    return datetime.fromtimestamp(seconds, UTC).astimezone(zone).tzname()
