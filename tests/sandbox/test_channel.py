"""The gateway's side of the channel, against a socket that plays a broken runner."""

import asyncio
import socket
from hashlib import sha256

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fumehood_sandbox import ChannelError, Container, Output, Profile, Work, Workspace
from fumehood_sandbox.channel import Channel
from fumehood_sandbox.engine import Started
from fumehood_sandbox.runner import wire
from fumehood_sandbox.runner.wire import fields, frame

EXIT, DONE = frame(wire.EXIT, b"0"), frame(wire.DONE)


class Nowhere:
    """Stands for the engine and the store."""

    async def ran_out_of_memory(self, _):
        return False

    def read_files(self, entries):
        return iter(entries)

    async def write(self, chunks):
        return sha256(b"".join([chunk async for chunk in chunks])).hexdigest()


def answer_with(data, then_close=True, action="exec"):
    async def run():
        ours, theirs = socket.socketpair()
        with theirs:
            theirs.sendall(data)
            if then_close:
                theirs.shutdown(socket.SHUT_WR)
            channel = Channel(Started("id", *await asyncio.open_connection(sock=ours), str))
            container = Container(Nowhere(), "id", "image", Profile("image", 64, 1), channel)
            try:
                return await container.run(Work(action, []), Workspace(), Nowhere(), Output(9), 0.2)
            finally:
                channel.close()

    return asyncio.run(run())


def entry(path, kind="file", size=0, target=""):
    return frame(wire.ENTRY, fields(path, kind, 0o4755, size, 0, target))


def test_the_gateway_hashes_what_arrives_and_drops_special_modes():
    data = entry("a", size=2, target="f" * 64) + frame(wire.DATA, b"hi")
    kept = answer_with(EXIT + data + DONE).workspace.entries["a"]
    assert (kept.reference, kept.mode) == (sha256(b"hi").hexdigest(), 0o755)


@pytest.mark.parametrize(
    "report",
    [
        entry("../a"),
        entry("/etc/a"),
        entry(wire.HOME),
        entry(f"{wire.HOME}/../a"),
        entry(f"{wire.HOME}//a"),
        entry("l", "link", target="/etc") + entry("l/a"),
        entry("a", size=1 << 40),
        entry("a", size=-1),
        entry("a", size=1) + frame(wire.DATA, b"too long"),
        frame(wire.TOUCHED, fields("unknown", 0, 0)),
        bytes([wire.DATA]) + b"\xff\xff\xff\xff",
    ],
)
def test_a_report_that_no_runner_would_send_is_refused_at_once(report):
    with pytest.raises(ChannelError):
        answer_with(EXIT + report + DONE, then_close=False)


def test_a_plugins_report_on_home_is_refused():
    report = EXIT + entry(f"{wire.HOME}/a") + DONE
    assert list(answer_with(report).workspace.entries) == [f"{wire.HOME}/a"]
    with pytest.raises(ChannelError, match="HOME"):
        answer_with(report, action="plugin")


def test_a_runner_that_never_answers_times_out():
    assert answer_with(b"", then_close=False).status == "timeout"


WORDS = st.sampled_from([b"a", b"a/b", b"file", b"dir", b"link", b"0", b"1", b"-1", b"\xff", b""])
FRAMES = st.builds(frame, st.integers(15, 27), st.lists(WORDS, max_size=7).map(b"\0".join))


@given(st.lists(FRAMES | st.binary(max_size=6), max_size=5), st.booleans())
def test_any_bytes_give_an_outcome_or_a_channel_error(frames, after_exit):
    try:
        status = answer_with(EXIT * after_exit + b"".join(frames) + DONE).status
    except ChannelError:
        status = "error"
    assert status in ("ok", "error")
