import asyncio
import random
import shutil
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fumehood_audit import Log, VerificationError, layout
from fumehood_audit.index import Index
from fumehood_audit.query import Query

KEYS, TOOLS, WORDS = ["a", "b", "c"], ["python", "sh"], ["rm", "Ünï", "猫", "x1"]
COUNT = 300


def open_filled(directory, signer, seed):
    async def fill():
        log, chance = Log(directory, signer, segment_bytes=5000), random.Random(seed)
        await log.start()
        for _ in range(COUNT):
            actor = {"key": chance.choice(KEYS), "credential": None, "address": None}
            arguments = {"deep": [" -".join(chance.sample(WORDS, 2))]}
            await log.commit(
                log.append("e", actor, {"tool": chance.choice(TOOLS), "arguments": arguments})
            )
        return log

    return asyncio.run(fill())


@pytest.fixture(scope="module")
def log(tmp_path_factory, signer):
    return open_filled(tmp_path_factory.mktemp("log"), signer, 1)


def find(path, log, query=None, start=0, limit=1000, newest_first=False, directory=None):
    with closing(Index(path, directory or log.directory, lambda record: record)) as index:
        return index.find(log.view(), query or Query(), start, 10**9, limit, newest_first)


@given(
    key=st.none() | st.sampled_from(KEYS),
    tool=st.none() | st.sampled_from(TOOLS),
    words=st.lists(st.sampled_from(WORDS), max_size=2),
    span=st.tuples(st.integers(1, COUNT), st.integers(1, COUNT)),
    start=st.integers(0, 50),
    limit=st.integers(1, 99),
    newest_first=st.booleans(),
)
def test_it_finds_what_a_scan_would(log, key, tool, words, span, start, limit, newest_first):
    records = list(log.read(0))
    since, until = sorted(records[seq]["time"] for seq in span)
    expected = [
        record["seq"]
        for record in records[max(start, 1) :]
        if key in (None, record["actor"]["key"])
        and tool in (None, record["tool"])
        and all(word in record["arguments"]["deep"][0] for word in words)
        and since <= record["time"] < until
    ]
    facets = [facet for facet in [("key", key), ("tool", tool)] if facet[1]]
    query = Query(facets, '" * "'.join(words).upper(), since, until)
    found = find(log.directory / "index", log, query, start, limit, newest_first)
    assert [entry.seq for entry in found] == expected[:: -1 if newest_first else 1][:limit]


@pytest.mark.parametrize("mishap", ["garbage", "cut", "offsets", "another log", "another version"])
def test_a_damaged_index_is_rebuilt(log, tmp_path, signer, mishap):
    path = tmp_path / "index"
    find(path, open_filled(tmp_path / "other", signer, 2) if mishap == "another log" else log)
    if mishap in ("garbage", "cut"):
        path.write_bytes(b"?" * 9000 if mishap == "garbage" else path.read_bytes()[:9000])
    elif mishap != "another log":
        with closing(sqlite3.connect(path)) as sql:
            shift = "UPDATE records SET length = length - 1 WHERE seq < 9"
            sql.executescript(shift if mishap == "offsets" else "PRAGMA user_version = 9")
    assert [entry.line for entry in find(path, log)] == list(
        layout.read_lines(log.directory, 0, 999)
    )


def test_a_result_is_read_from_the_log_and_checked_against_its_root(log, tmp_path):
    copy = shutil.copytree(log.directory, tmp_path / "copy")
    find(tmp_path / "index", log, directory=copy)
    segment = sorted(copy.glob("*.jsonl"))[1]
    segment.write_bytes(segment.read_bytes().replace(b'"key":"a"', b'"key":"b"'))
    with pytest.raises(VerificationError, match="not those that were signed"):
        find(tmp_path / "index", log, Query([("key", "a")]), directory=copy)
