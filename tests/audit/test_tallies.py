import sqlite3
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from fumehood_audit import tallies

START = 20_000 * 86400
calls = st.tuples(
    st.integers(0, 4 * 86400), st.sampled_from(["allow", "deny"]), st.floats(0.1, 1e7)
)


@given(st.lists(calls, min_size=1), st.sampled_from(tallies.STEPS), st.integers(0, 9))
def test_tallies_agree_with_a_count_however_they_are_batched(calls, step, cut):
    records = [
        {"time": datetime.fromtimestamp(START + second, UTC).isoformat(), **fields}
        for second, decision, ms in calls
        for fields in (
            {"event": "call.decided", "decision": decision, "tool": "007"},
            {"event": "call.finished", "duration_ms": ms},
        )
    ]
    with closing(sqlite3.connect(":memory:")) as sql:
        sql.executescript(tallies.SCHEMA)
        for batch in (records[:cut], records[cut:]):
            tallies.add(sql, batch)
        found = tallies.read(sql, step, range(START // step, START // step + 6))
    within = [call for call in calls if call[0] < 6 * step]
    assert found.calls == [
        Counter(decision for second, decision, _ in within if second // step == n) for n in range(6)
    ]
    denials = sum(decision == "deny" for _, decision, _ in within)
    assert found.denied_tools == ([("007", denials)] if denials else [])
    median = tallies.percentile(sum(found.durations, Counter()), 0.5)
    if within:
        assert abs(median / sorted(ms for *_, ms in within)[(len(within) - 1) // 2] - 1) < 0.05
