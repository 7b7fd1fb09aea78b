from hypothesis import given
from hypothesis import strategies as st

from fumehood.workspaces.uploads import Upload, from_source, lay_over
from fumehood_sandbox import Entry, Workspace

PATHS = st.lists(st.sampled_from("de"), max_size=2).flatmap(
    lambda folders: st.sampled_from("ab").map(lambda name: "/".join([*folders, name]))
)


@given(st.lists(st.tuples(st.sampled_from(["x", "y", None]), st.sets(PATHS)), max_size=6))
def test_a_file_stays_unless_the_source_that_sent_it_last_comes_again_without_it(rounds):
    workspace, senders = Workspace(), {}
    for source, paths in rounds:
        files = Workspace().updated(dict.fromkeys(paths, Entry("file", 0o644)))
        workspace, _ = lay_over(workspace, [Upload(from_source(files, source), source)])
        senders = {
            path: sender for path, sender in senders.items() if sender != source or not source
        }
        senders |= dict.fromkeys(paths, source)
        assert {p for p, entry in workspace.entries.items() if entry.kind == "file"} == set(senders)
