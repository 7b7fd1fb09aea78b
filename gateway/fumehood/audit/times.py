"""Times as people type them."""

import re
import warnings
from datetime import UTC, datetime, time, timedelta, tzinfo

from ..clock import span_seconds

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY = timedelta(days=1)
_EXAMPLES = "write 2h, yesterday, last tuesday, 2027-01-31, 2027-01-31 14:00 or Jan 31"


def parse_time(
    text: str, is_end: bool, zone: tzinfo | None = UTC, now: datetime | None = None
) -> str:
    """Returns RFC 3339 in UTC. A day or a month, as the end of a range, is included whole.

    Without an offset the time is in `zone`, and None is this machine's. Raises `ValueError`.
    """
    now, words = now or datetime.now(UTC), " ".join(text.lower().split())
    try:
        if (seconds := span_seconds(words.removesuffix(" ago"))) is not None:
            moment = now - timedelta(seconds=seconds)
        else:
            start, end = _calendar_span(words, now.astimezone(zone).replace(tzinfo=None))
            moment = end if is_end else start
            moment = moment if moment.tzinfo or not zone else moment.replace(tzinfo=zone)
        return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
    except OverflowError:
        raise ValueError(f"{text!r} is out of range; {_EXAMPLES}") from None


def _calendar_span(words: str, now: datetime) -> tuple[datetime, datetime]:
    today = datetime.combine(now, time())
    days_ago = {"today": 0, "yesterday": 1}
    for number, name in enumerate(_WEEKDAYS):
        days = (today.weekday() - number) % 7
        for spelling in (name, name[:3]):
            days_ago |= {spelling: days, f"last {spelling}": days or 7}
    named = re.match(rf"({'|'.join(days_ago)})\b(?!,)(?: at)? ?(?=$|\d+(:| ?[ap]m))", words)
    if named:
        today, words = today - timedelta(days=days_ago[named[1]]), words[named.end() :]
        if not words:
            return today, today + _DAY
    if words == "now":
        return now, now

    moment = _read(words, today)
    if not re.match(r"\d{4}", words) and _read(words, today, dayfirst=True) != moment:
        raise ValueError(f"{words!r} could be month or day first; write the year first: 2027-01-31")
    if _read(words, today.replace(year=2000, month=1, day=1)).year == 2000 != moment.year:
        # It names no year, and the log holds nothing from the future.
        moment = moment.replace(year=moment.year - (moment.date() > today.date()))
    if _read(words, today.replace(hour=1)).hour == moment.hour:
        return moment, moment
    if _read(words, today.replace(day=1)).day == _read(words, today.replace(day=2)).day:
        return moment, moment + _DAY
    month = moment.replace(day=1)
    return month, (month + 31 * _DAY).replace(day=1)


def _read(words: str, default: datetime, dayfirst: bool = False) -> datetime:
    from dateutil import parser

    try:
        with warnings.catch_warnings(action="error"):  # such as for a zone that it cannot place
            if words.isdigit() and len(words) != 8:
                raise ValueError
            return parser.parse(words.upper(), default=default, dayfirst=dayfirst)
    except (ValueError, Warning):
        raise ValueError(f"{words!r} is not a time; {_EXAMPLES}") from None
