"""Counts by time, kept in the index. Unlike a search's results, they are not checked by proof."""

import math
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Literal, NamedTuple

from .records import Record

STEPS = (60, 1800, 3 * 3600, 12 * 3600)
"""The seconds in a bucket. Each is counted apart, so a chart reads just the rows that it shows."""

SCHEMA = """
CREATE TABLE tallies (
    step INT, kind TEXT, bucket INT, name, count INT, PRIMARY KEY (step, kind, bucket, name)
) WITHOUT ROWID;
"""

_BINS_PER_DOUBLING = 8  # so a duration is known to within 5%
_RANKED = 8


class Tallies(NamedTuple):
    """Each series has a `Counter` for each bucket."""

    calls: list[Counter[str]]
    """By decision, as `requests` are."""
    requests: list[Counter[str]]
    durations: list[Counter[float]]
    """Of the calls that ran, in milliseconds."""
    tokens: int
    denied_tools: list[tuple[str, int]]
    denied_hosts: list[tuple[str, int]]


_Kind = Literal["call", "request", "duration", "tokens", "denied_tool", "denied_host"]


def add(sql: sqlite3.Connection, records: Iterable[Record]) -> None:
    by_minute: Counter[tuple[str, _Kind, str | int]] = Counter()
    for record in records:
        for kind, name, count in _counts(record):
            by_minute[record["time"][:16], kind, name] += count
    rows: Counter[tuple[int, _Kind, int, str | int]] = Counter()
    for (minute, kind, name), count in by_minute.items():
        seconds = int(datetime.fromisoformat(f"{minute}Z").timestamp())
        for step in STEPS:
            rows[step, kind, seconds // step, name] += count
    sql.executemany(
        "INSERT INTO tallies VALUES (?, ?, ?, ?, ?) ON CONFLICT (step, kind, bucket, name) "
        "DO UPDATE SET count = count + excluded.count",
        [(*key, count) for key, count in rows.items()],
    )


def read(sql: sqlite3.Connection, step: int, buckets: range) -> Tallies:
    """A bucket's number is its start, in Unix seconds, divided by `step`."""
    rows = "FROM tallies WHERE step = ? AND kind = ? AND bucket >= ? AND bucket < ?"

    def series(kind: _Kind) -> list[Counter[str]]:
        counters: list[Counter[str]] = [Counter() for _ in buckets]
        values = step, kind, buckets.start, buckets.stop
        for bucket, name, count in sql.execute(f"SELECT bucket, name, count {rows}", values):
            counters[bucket - buckets.start][name] = count
        return counters

    def ranking(kind: _Kind) -> list[tuple[str, int]]:
        query = f"SELECT name, sum(count) {rows} GROUP BY name ORDER BY 2 DESC, 1 LIMIT {_RANKED}"
        return sql.execute(query, (step, kind, buckets.start, buckets.stop)).fetchall()

    durations = [
        Counter({2 ** (int(name) / _BINS_PER_DOUBLING): count for name, count in bins.items()})
        for bins in series("duration")
    ]
    tokens = sum(count for _, count in ranking("tokens"))
    denied = ranking("denied_tool"), ranking("denied_host")
    return Tallies(series("call"), series("request"), durations, tokens, *denied)


def percentile(durations: Counter[float], share: float) -> float | None:
    left = durations.total() * share
    for duration, count in sorted(durations.items()):
        if (left := left - count) <= 0:
            return duration
    return None


def _counts(record: Record) -> Iterator[tuple[_Kind, str | int, int]]:
    match record:
        case {"event": "call.decided", "decision": decision, "tool": tool}:
            yield "call", decision, 1
            if decision == "deny":
                yield "denied_tool", tool, 1
        case {"event": "request.decided", "decision": decision, "host": host}:
            yield "request", decision, 1
            if decision == "deny" and host:
                yield "denied_host", host, 1
        case {"event": "call.finished", "duration_ms": duration}:
            yield "duration", round(math.log2(max(duration, 0.1)) * _BINS_PER_DOUBLING), 1
        case {"event": "model.finished", "input_tokens": read, "output_tokens": written}:
            # The numbers are a model server's word, and SQLite's integers have 64 bits.
            yield "tokens", "", min(max(read + written, 0), 1 << 32)
