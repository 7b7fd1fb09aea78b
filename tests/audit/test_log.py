import asyncio
import json
import resource
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fumehood_audit import GATEWAY, Log, LogUnavailableError, VerificationError, records, verify

pytestmark = pytest.mark.anyio

SEGMENT = "0000000000000000.jsonl"


@pytest.fixture
async def log(tmp_path, signer):
    opened = Log(tmp_path, signer)
    await opened.start()
    yield opened
    await opened.close()


async def write(log, text="x"):
    entry = log.append("note", GATEWAY, {"text": text})
    await log.commit(entry)
    return entry


def events(directory):
    return [json.loads(line)["event"] for line in (directory / SEGMENT).read_bytes().splitlines()]


async def test_a_commit_returns_once_a_stored_checkpoint_covers_the_record(log, tmp_path):
    entry = await write(log)
    assert verify(tmp_path, receipts=[log.receipt(entry)]).checkpoint.size == entry.seq + 1


async def test_writers_share_commits(tmp_path, signer):
    commits = []
    log = Log(tmp_path, signer, before_commit=lambda: commits.append(1))
    await log.start()
    entries = await asyncio.gather(*(write(log) for _ in range(200)))
    assert len(commits) <= 3
    verify(tmp_path, receipts=[log.receipt(entry) for entry in entries])
    await log.close()


async def test_verifying_beside_a_busy_writer_sees_no_half_commit(log, tmp_path):
    checks = asyncio.get_running_loop().run_in_executor(
        None, lambda: [verify(tmp_path) for _ in range(30)]
    )
    while not checks.done():
        await write(log)
    assert len(checks.result()) == 30


async def test_records_wait_out_a_disk_that_refuses_them(log, tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(LogUnavailableError):
            await write(log, "y" * 2000)
        with pytest.raises(LogUnavailableError):
            await log.require()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    await log.require()
    assert verify(tmp_path).checkpoint.size == 2


@pytest.mark.parametrize("mishap", ["deleted", "renamed", "replaced", "appended to"])
async def test_no_record_goes_to_a_lost_file(log, tmp_path, mishap):
    path = tmp_path / SEGMENT
    if mishap == "deleted":
        path.unlink()
    elif mishap != "appended to":
        path.rename(tmp_path / "rotated.1")
    if mishap in ("replaced", "appended to"):
        with path.open("ab") as file:
            file.write(b'{"seq":1,"event":"forged"}\n')
    entry = await write(log)
    await log.commit()
    verify(tmp_path, receipts=[log.receipt(entry)])
    assert events(tmp_path)[:3] == ["log.created", "note", "log.repaired"]
    assert "forged" not in events(tmp_path)


async def test_a_segment_that_is_cut_short_stops_the_log(log, tmp_path):
    (tmp_path / SEGMENT).write_bytes(b"")
    with pytest.raises(LogUnavailableError, match="cut short"):
        await write(log)


@pytest.mark.parametrize("tail", [b'{"seq":4,"event":"forged"}\n', b'{"seq":4,"ti'])
def test_an_uncovered_tail_is_set_aside_whole_and_never_signed(tmp_path, write_log, tail):
    write_log(tmp_path, 3)
    with (tmp_path / SEGMENT).open("ab") as file:
        file.write(tail)
    write_log(tmp_path, 1)
    write_log(tmp_path, 0)
    verify(tmp_path)
    assert events(tmp_path)[4:] == ["log.set_aside", "note"]
    assert [piece.read_bytes() for piece in (tmp_path / "set-aside").iterdir()] == [tail]


def test_a_changed_record_is_never_signed(tmp_path, write_log):
    write_log(tmp_path, 3)
    path = tmp_path / SEGMENT
    path.write_bytes(path.read_bytes().replace(b"n 1", b"n 9"))
    write_log(tmp_path, 1)
    with pytest.raises(VerificationError, match="record 2 was changed"):
        verify(tmp_path)
    (tmp_path / "tree").unlink()
    with pytest.raises(VerificationError):
        write_log(tmp_path, 1)


def test_a_log_that_lost_its_end_does_not_open(tmp_path, write_log):
    write_log(tmp_path, 3)
    path = tmp_path / SEGMENT
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-1]))
    with pytest.raises(VerificationError, match="missing or changed"):
        write_log(tmp_path, 1)


@pytest.mark.parametrize("length", [0, 100])
def test_a_lost_tree_file_is_rebuilt(tmp_path, write_log, length):
    write_log(tmp_path / "a", 9, segment_bytes=500)
    copy = shutil.copytree(tmp_path / "a", tmp_path / "b")
    (copy / "tree").write_bytes(bytes(length))
    assert verify(copy, receipts=write_log(copy, 2)).checkpoint.size == 12


@given(st.text(st.sampled_from('a猫\n\r\x1b\x7f\x85\x9b\u2028\u202e\ud800"\\') | st.characters()))
def test_logged_text_cannot_forge_a_line_or_drive_a_terminal(text):
    line = records.encode(0, "note", GATEWAY, {"text": text}).decode()
    assert len(line.splitlines()) == 1
    assert not set(line) & set("\x1b\x7f\x9b\u202e")
    assert json.loads(line)["text"] == json.loads(json.dumps(text))
