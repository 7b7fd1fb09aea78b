import posixpath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fumehood_sandbox import Entry, Workspace, WorkspaceError, normalise

FILE, FOLDER, LINK = Entry("file", 0o644), Entry("dir", 0o755), Entry("link", 0o777, reference="/")
PATHS = st.lists(st.sampled_from("ab"), min_size=1, max_size=3).map("/".join)


@given(st.lists(st.sampled_from(["a", "..", ".", "", "workspace", "workspace2"])).map("/".join))
def test_a_path_has_one_spelling_or_is_refused(path):
    absolute = posixpath.normpath("/" + posixpath.join("/workspace", path).lstrip("/"))
    if absolute == "/workspace" or absolute.startswith("/workspace/"):
        assert normalise(path) == posixpath.relpath(absolute, "/workspace")
    else:
        with pytest.raises(WorkspaceError):
            normalise(path)


@given(st.lists(st.dictionaries(PATHS, st.sampled_from([FILE, FOLDER, LINK, None])), max_size=5))
def test_no_entry_ever_lies_under_a_link_or_a_file(rounds):
    workspace = Workspace()
    for changes in rounds:
        try:
            workspace = workspace.updated(changes)
        except WorkspaceError:
            continue
        for path in workspace.entries:
            assert "/" not in path or workspace.entries[posixpath.dirname(path)].kind == "dir"


@pytest.mark.parametrize("path", ["", "/a", "../a", "a//b", "a/./b", "a\0", "\udcff", "a" * 256])
def test_a_path_that_is_not_plain_is_refused(path):
    with pytest.raises(WorkspaceError):
        Workspace().updated({path: FILE})


def test_changes_leave_out_a_new_time():
    before = Workspace().updated({"same": FILE, "mode": FILE, "d/gone": FILE})
    edits = {"same": FILE._replace(mtime_ns=1), "mode": FILE._replace(mode=0o600), "d": LINK}
    changes = [change[:2] for change in before.updated(edits | {"new": FILE}).changes_since(before)]
    assert changes == [
        ("d", "modified"),
        ("d/gone", "deleted"),
        ("mode", "modified"),
        ("new", "added"),
    ]
