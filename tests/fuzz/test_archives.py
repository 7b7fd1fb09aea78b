"""An upload becomes a workspace, or is refused in words, at a cost that follows from its size."""

import asyncio
import gzip
import io
import posixpath
import tarfile
from contextlib import suppress
from hashlib import sha256

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fumehood.errors import GatewayError
from fumehood.workspaces.archive import Archive
from fumehood_sandbox import WorkspaceError
from tests.fuzz.mutation import mutated
from tests.fuzz.tar_bombs import BOMBS, END, header, padded, pax, sparse
from tests.sandbox.test_channel import Nowhere


def read(data):
    workspace = asyncio.run(Archive(io.BytesIO(data), 32 << 20).store(Nowhere()))
    for path in workspace.entries:
        assert posixpath.normpath(f"/root/{path}") == f"/root/{path}"
        assert "/" not in path or workspace.entries[posixpath.dirname(path)].kind == "dir"
    return workspace.entries


def read_or_refuse(data):
    with suppress(WorkspaceError, GatewayError):
        read(data)


NAMES = st.sampled_from(["a", "a/b", "./a/", "b", "..", "/a", "", ".", "\udcff", "n" * 300])
NUMBERS = st.sampled_from([0, 1, 2, 600, -1, -1024, 1 << 40, 1 << 70])
KINDS = st.sampled_from([bytes([kind]) for kind in b"0001257\0SLKxg36?"])
FIELDS = st.dictionaries(
    st.sampled_from(["path", "linkpath", "size", "mtime", "uid", "hdrcharset"])
    | st.sampled_from(["map", "size", "realsize", "name", "major", "minor", "offset"]).map(
        "GNU.sparse.{}".format
    ),
    NUMBERS
    | st.sampled_from(["a", "../a", "a\0", "nan", "inf", "1e999", "0,2", "0,-9,1,9", "9,1,0,1"]),
    max_size=3,
)
PIECES = st.one_of(
    st.builds(header, NAMES, NUMBERS, KINDS, NAMES),
    st.builds(header, NAMES, st.just(0), KINDS, NAMES),
    st.builds(lambda name: header(name, 2) + padded(b"hi"), NAMES),
    st.builds(pax, FIELDS, st.sampled_from([tarfile.XHDTYPE, tarfile.XGLTYPE])),
    st.builds(lambda fields: pax(fields) + header("a", 2) + padded(b"hi"), FIELDS),
)
SAMPLE = pax({"path": "a/猫"}) + header("a", 2) + padded(b"hi") + header("l", 0, b"2", "a") + END


@given(st.lists(PIECES, max_size=4), st.booleans())
def test_any_headers_give_a_workspace_or_a_refusal(pieces, is_gzip):
    data = b"".join([*pieces, END])
    read_or_refuse(gzip.compress(data) if is_gzip else data)


@given(mutated(SAMPLE, gzip.compress(SAMPLE, mtime=0)))
def test_a_damaged_archive_gives_a_workspace_or_a_refusal(data):
    read_or_refuse(data)


@pytest.mark.timeout(60)
@pytest.mark.parametrize("name", BOMBS)
def test_a_tar_bomb_is_refused(name):
    with pytest.raises(WorkspaceError, match="not a usable tar"):
        read(BOMBS[name]())


def test_a_sparse_file_and_long_attributes_still_pass():
    attributes = pax({"SCHILY.xattr.user.note": "x" * 65_000, "path": "9" * 255})
    entries = read(sparse("a", 5, "3,2", 2) + padded(b"hi") + attributes + header("b") + END)
    assert entries["a"].reference == sha256(b"\0\0\0hi").hexdigest()
    assert entries.keys() == {"a", "9" * 255}
