"""Days and months as people type them. What could be read in two ways is refused."""

import re
from contextlib import suppress
from datetime import date, timedelta
from time import strptime

EXAMPLES = "write 2h, 90d, yesterday, last tuesday, 2027-01-31, 2027-01-31 14:00 or Jan 31"

_DAY = timedelta(days=1)
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_WEEKDAY_NUMBERS = {name[:end]: n for n, name in enumerate(_WEEKDAYS) for end in (3, 4, 5, None)}
# As `strptime` takes them. Each is also tried with the month's name in full.
_DAYS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%Y %b %d", "%d %b %Y", "%b %d %Y")
_MONTHS = ("%Y %m", "%b %Y")
_WITHOUT_YEAR = ("%b %d %Y", "%d %b %Y", "%b %Y")


def parse_days(text: str, today: date, is_end: bool) -> tuple[date, date]:
    """The first day that `text` covers, and the day after its last. Raises `ValueError`."""
    text = re.sub(r"\b(\d{4})(\d\d)(\d\d)\b", r"\1 \2 \3", text.lower())
    text = re.sub(r"(?<=\d)(st|nd|rd|th)\b|(?<=\bsep)t\b", "", text)
    words = re.findall(r"[^ ,./-]+", text)
    if (days_ago := _days_ago(words, today)) is not None:
        day = today - days_ago * _DAY
        return day, day + _DAY
    weekday = _WEEKDAY_NUMBERS.get(words[0])
    first, after = _dated(" ".join(words if weekday is None else words[1:]), today, is_end)
    if weekday is not None and (weekday != first.weekday() or after != first + _DAY):
        raise ValueError(f"has a weekday that does not fit: {first} is a {first:%A}")
    return first, after


def _days_ago(words: list[str], today: date) -> int | None:
    match words:
        case [] | ["today"]:
            return 0
        case ["yesterday"]:
            return 1
        case [name] if name in _WEEKDAY_NUMBERS:
            return (today.weekday() - _WEEKDAY_NUMBERS[name]) % 7
        case ["last", name] if name in _WEEKDAY_NUMBERS:
            return (today.weekday() - _WEEKDAY_NUMBERS[name]) % 7 or 7
    return None


def _dated(text: str, today: date, is_end: bool) -> tuple[date, date]:
    readings = _readings(text, _DAYS + _MONTHS)
    if len(readings) > 1:
        raise ValueError("could be month or day first; write the year first: 2027-01-31")
    if readings:
        return readings.pop()
    # The log holds nothing from the future, but a range may well end later in this month.
    for year in (today.year, today.year - 1):
        for first, after in _readings(f"{text} {year}", _WITHOUT_YEAR):
            if (first.replace(day=1) if is_end else first) <= today:
                return first, after
    raise ValueError(f"is not a time; {EXAMPLES}")


def _readings(text: str, formats: tuple[str, ...]) -> set[tuple[date, date]]:
    found = set()
    for format in {*formats, *(format.replace("%b", "%B") for format in formats)}:
        with suppress(ValueError):
            first = date(*strptime(text, format)[:3])
            after = first + _DAY if "%d" in format else (first + 31 * _DAY).replace(day=1)
            found.add((first, after))
    return found
