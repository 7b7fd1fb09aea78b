from datetime import UTC, datetime, timedelta, timezone

import pytest

from fumehood.audit.times import parse_time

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
        ("10:00 XYZ", "not a time"),
        ("999999999w", "out of range"),
    ],
)
def test_what_is_unclear_is_refused_and_not_guessed(text, message):
    with pytest.raises(ValueError, match=message):
        parse_time(text, False, EAST, SATURDAY)
