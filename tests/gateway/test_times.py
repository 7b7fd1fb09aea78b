import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fumehood.audit.times import parse_time
from fumehood.clock import parse_span, span_seconds

SATURDAY = datetime(2027, 1, 2, 15, 0, tzinfo=UTC)
EAST = timezone(timedelta(hours=2))


@pytest.mark.parametrize(
    ("text", "since", "until"),
    [
        ("2h", "2027-01-02T13:00", None),
        ("1h30m", "2027-01-02T13:30", None),
        ("3 Days ago", "2026-12-30T15:00", None),
        ("now", "2027-01-02T15:00", None),
        ("yesterday", "2026-12-31T22:00", "2027-01-01T22:00"),
        ("Last  Tuesday", "2026-12-28T22:00", "2026-12-29T22:00"),
        ("last saturday", "2026-12-25T22:00", "2026-12-26T22:00"),
        ("tue 3pm", "2026-12-29T13:00", None),
        ("yesterday at 14:30", "2027-01-01T12:30", None),
        ("2026-12-01", "2026-11-30T22:00", "2026-12-01T22:00"),
        ("2026/12/01 00:00", "2026-11-30T22:00", None),
        ("2026-12-01T10:00:00Z", "2026-12-01T10:00", None),
        ("2026-12-01 10:00 -05:00", "2026-12-01T15:00", None),
        ("Dec 29", "2026-12-28T22:00", "2026-12-29T22:00"),
        ("Tue, 29 Dec 2026 10:00:00 GMT", "2026-12-29T10:00", None),
        ("29.12.2026", "2026-12-28T22:00", "2026-12-29T22:00"),
        ("December 2026", "2026-11-30T22:00", "2026-12-31T22:00"),
        ("9:15", "2027-01-02T07:15", None),
        ("14:00 UTC+2", "2027-01-02T12:00", None),
        ("2026-12-01 14:00 GMT-5", "2026-12-01T19:00", None),
        ("2026-12-01 14:00utc+5:30", "2026-12-01T08:30", None),
        ("2026-12-01 14:00 UTC\N{MINUS SIGN}3", "2026-12-01T17:00", None),
        ("2026-12-01 UTC+9", "2026-11-30T15:00", "2026-12-01T15:00"),
        ("today 1:00 UTC+10", "2027-01-02T15:00", None),
        ("2026-07-01 10:00 America/New_York", "2026-07-01T14:00", None),
        ("Tue Dec 29 10:00:00 PM UTC 2026", "2026-12-29T22:00", None),
        ("Tue Dec 29 2026 10:00:00 GMT+0100 (Central European Time)", "2026-12-29T09:00", None),
        ("2026-12-29 10:00:00.123456789 -0500 EST", "2026-12-29T15:00", None),
        ("20261201T100000Z", "2026-12-01T10:00", None),
        ("2026-12-01T10:00Z", "2026-12-01T10:00", None),
        ("Dec 1st, 2026 at 12 AM", "2026-11-30T22:00", None),
        ("3pm yesterday", "2027-01-01T13:00", None),
        ("Jan 31", "2026-01-30T22:00", "2027-01-31T22:00"),
    ],
)
def test_a_time_as_people_type_it(text, since, until):
    read = [parse_time(text, is_end, EAST, SATURDAY)[:16] for is_end in (False, True)]
    assert read == [since, until or since]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("01/02/2027", "month or day first"),
        ("soon", "not a time"),
        ("7", "not a time"),
        ("2026-13-45", "not a time"),
        ("10:00 XYZ", "zone that is unclear"),
        ("2026-12-01 10:00 CST", "zone that is unclear"),
        ("2026-12-01 10:00 Mars/Olympus", "no known zone"),
        ("2026-12-01 10:00 Etc/GMT+2", "not a time"),
        ("2026-12-01 10:00 UTC+25", "no place has"),
        ("2026-12-01T10:00:00 02:00", "not a time"),  # a plus sign that a URL lost
        ("2026-12-01 10:00-12:00", "could be a range"),
        ("Mon Dec 29 2026", "is a Tuesday"),
        ("23:00", "still to come"),
        ("13pm", "not a time of day"),
        ("December 10:00", "names no day"),
        *[(text, "not a time") for text in ("3M", "1y", "-2h", "1.5", "14.30", "13/01/02")],
        *[(text, "not a time") for text in ("today -7", "UTC", "", "now" + " x" * 100)],
        ("999999999w", "out of range"),
    ],
)
def test_what_is_unclear_is_refused_and_not_guessed(text, message):
    with pytest.raises(ValueError, match=message):
        parse_time(text, False, EAST, SATURDAY)


@pytest.fixture
def in_central_europe(monkeypatch):
    monkeypatch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@pytest.mark.parametrize("zone", [ZoneInfo("Europe/Berlin"), None])
def test_where_the_clocks_change_a_time_needs_its_offset(zone, in_central_europe):
    for text in ("2026-10-25 02:30", "2026-03-29 02:30"):
        with pytest.raises(ValueError, match="clocks change"):
            parse_time(text, False, zone)
    for text, moment in [
        ("2026-10-25 02:30 CEST", "2026-10-25T00:30"),
        ("2026-10-25 02:30 CET", "2026-10-25T01:30"),
        ("2026-10-25", "2026-10-25T23:00"),
        ("2026-07-01 12:00", "2026-07-01T10:00"),
    ]:
        assert parse_time(text, True, zone)[:16] == moment


@given(
    st.datetimes(datetime(1971, 1, 1), datetime(2100, 1, 1)),  # noqa: DTZ001
    st.integers(-48, 56),
    st.sampled_from(
        [
            "%Y-%m-%dT%H:%M:%S%z",
            "%Y-%m-%d %H:%M:%S %Z",
            "%a, %d %b %Y %H:%M:%S %z",
            "%a %b %d %H:%M:%S %Y %z",
            "%A, %B %d, %Y %I:%M:%S %p GMT%z",
        ]
    ),
)
def test_what_programs_print_is_read_back(shown, quarters, format):
    moment = shown.replace(microsecond=0, tzinfo=timezone(timedelta(minutes=15 * quarters)))
    assert datetime.fromisoformat(parse_time(moment.strftime(format), False, EAST)) == moment


PIECES = [*"0129 :-+./,TZ", "2026", "0001", "9999", "12", "14:00", "UTC", "pm", "Dec", "tue", "h"]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES) | st.characters(), max_size=12).map("".join), st.booleans())
def test_any_text_is_a_time_or_is_refused(text, is_end):
    with suppress(ValueError):
        assert datetime.fromisoformat(parse_time(text, is_end, EAST, SATURDAY)).tzinfo is UTC


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("500ms", 0.5), ("3m", 180), ("3 MIN", 180), ("1h 30m", 5400), ("1.5H", 5400), ("0s", 0)],
)
def test_a_span_as_people_type_it(text, seconds):
    assert span_seconds(text) == seconds


@pytest.mark.parametrize(
    ("text", "message"),
    [
        *[(text, "months or years") for text in ("3M", "3 M", "3mo", "6 Months", "1y", "1M15d")],
        *[(text, "not a span") for text in ("", "-1h", "1m15d", "1h1h", "1h30", "1,5h", "1e3s")],
        ("90", "has no unit"),
    ],
)
def test_a_span_that_is_unclear_is_refused(text, message):
    assert span_seconds(text) is None
    with pytest.raises(ValueError, match=message):
        parse_span(text)
