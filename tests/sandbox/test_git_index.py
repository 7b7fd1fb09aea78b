"""The runner reads an index as git does, and no index can make it fail."""

import hashlib
import os
import subprocess
import tempfile
from contextlib import chdir
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fumehood_sandbox.runner import git_index

NAMES = st.lists(st.sampled_from(["a", "é", "b c", "x" * 150]), min_size=1, max_size=3)
PATHS = NAMES.map(lambda names: "/".join(names) + ".f")


def make_repository(folder, paths, version):
    for path in paths:
        Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, path).write_text(path)
    script = 'git init -q; git add .; git update-index --index-version "$1" --skip-worktree "$2"'
    subprocess.run(["sh", "-ec", script, "sh", str(version), min(paths)], cwd=folder, check=True)
    return Path(folder, ".git/index").read_bytes()


@settings(max_examples=20)
@given(st.sets(PATHS, min_size=1, max_size=8), st.sampled_from([3, 4]))
def test_each_entry_is_found(paths, version):
    with tempfile.TemporaryDirectory() as folder:
        index = make_repository(folder, paths, version)
    assert [name for _, name in git_index.entries(index, 20)] == sorted(map(os.fsencode, paths))


@pytest.mark.parametrize("version", [3, 4])
def test_a_damaged_index_raises_nothing_and_keeps_its_length(tmp_path, version):
    paths = ["a", "d/b", "d/c"]
    sound = make_repository(tmp_path, paths, version)[:-20]
    edits = st.dictionaries(st.integers(0, len(sound) - 1), st.integers(0, 255), max_size=6)

    @settings(max_examples=300)
    @given(edits, st.integers(0, len(sound)))
    def check(changed, cut):
        for length in (cut, len(sound)):
            body = bytes(changed.get(place, byte) for place, byte in enumerate(sound[:length]))
            Path("index").write_bytes(body + hashlib.sha1(body).digest())
            git_index.accept(b"index", b"", set(map(os.fsencode, paths)))
            git_index.doubt(b"index", b"", {b"a": os.lstat("a")})
            assert os.path.getsize("index") == length + 20

    with chdir(tmp_path):
        check()
