"""Whatever a container sends, the gateway gets an outcome or a channel error, and leaks nothing."""

import asyncio
import socket
from contextlib import ExitStack, suppress

import psutil
from hypothesis import example, given
from hypothesis import strategies as st

from fumehood_sandbox import ChannelError, Container, Door, Output, Profile, Work, Workspace
from fumehood_sandbox.channel import Channel
from fumehood_sandbox.engine import Started
from fumehood_sandbox.runner import wire
from fumehood_sandbox.runner.wire import fields, frame
from fumehood_sandbox.workspace import FOLDER, Entry
from tests.fuzz.mutation import mutated
from tests.sandbox.test_channel import Nowhere

BEFORE = Workspace().updated({"old": Entry("file", 0o644, reference="0" * 64), "dir": FOLDER})

PATHS = st.sampled_from(
    [b"a", b"a/b", b"old", b"old/a", b"dir", b"dir/..", b"/", b"", b"\xff", b"n" * 256]
)
NUMBERS = st.sampled_from([b"0", b"2", b"-1", b"", b" 1_0 ", "٣".encode(), b"9" * 30, b"9" * 5000])
KINDS = st.sampled_from([b"file", b"dir", b"link", b"pipe"])
CONNECTIONS = st.sampled_from([b"\0\0\0\1", b"\0\0\0\2", b"\1", b""])


def frames(kind, *parts):
    return st.builds(lambda *values: frame(kind, fields(*values)), *parts)


DURING = st.one_of(
    frames(wire.STDOUT, st.binary(max_size=20)),
    *(frames(kind, CONNECTIONS) for kind in wire.TUNNELS),
    *(frames(kind, CONNECTIONS, st.binary(max_size=6)) for kind in wire.TUNNELS[1:]),
)
EXITS = st.just(frame(wire.EXIT, b"0")) | frames(
    wire.EXIT, NUMBERS, st.sampled_from(["memory", "/tmp", "?"])
)
REPORT = st.one_of(
    frames(wire.ENTRY, PATHS, KINDS, NUMBERS, NUMBERS, NUMBERS, PATHS),
    frames(wire.ENTRY, PATHS, KINDS, *[st.just(0)] * 3, PATHS),
    frames(wire.DATA, st.sampled_from([b"", b"hi"])),
    frames(wire.TOUCHED, PATHS, NUMBERS, NUMBERS),
    frames(wire.REMOVED, PATHS),
    frames(wire.SKIPPED, PATHS, PATHS),
)
CALLS = st.builds(
    lambda during, ending, report: b"".join([*during, ending, *report, frame(wire.DONE)]),
    st.lists(DURING, max_size=5),
    EXITS,
    st.lists(REPORT, max_size=4),
)


class Store(Nowhere):
    def read_files(self, entries):
        return ([] for _ in entries)


async def run_against(data):
    with ExitStack() as stack:
        ours, theirs = map(stack.enter_context, socket.socketpair())
        theirs.sendall(data)
        theirs.shutdown(socket.SHUT_WR)
        channel = Channel(Started("id", *await asyncio.open_connection(sock=ours.dup()), str))
        stack.callback(channel.close)
        container = Container(Nowhere(), "id", "image", Profile("image", 64, 1), channel)
        door = Door(stack.enter_context, b"", {}, [])
        return await container.run(Work("exec", []), BEFORE, Store(), Output(9), 30, door=door)


@given(CALLS | CALLS.flatmap(mutated))
@example(frame(wire.TUNNEL_OPEN, b"1234") + frame(wire.EXIT, b"0") + frame(wire.DONE))
def test_any_frames_give_a_sound_workspace_or_a_channel_error(data):
    descriptors = psutil.Process().num_fds()
    with suppress(ChannelError):
        outcome = asyncio.run(run_against(data))
        assert 0 <= outcome.exit_code <= 255
        for path, entry in (entries := outcome.workspace.entries).items():
            assert {"", ".", ".."}.isdisjoint(path.split("/"))
            assert "/" not in path or entries[path.rpartition("/")[0]].kind == "dir"
            assert (entry.mode & 0o777, entry.mtime_ns % 2**63) == (entry.mode, entry.mtime_ns)
    assert psutil.Process().num_fds() <= descriptors
