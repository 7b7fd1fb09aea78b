"""Git sees a repository in the next call as it saw it at the end of the last."""

import pytest

from fumehood_sdk import tar
from tests.harness.gateway import shell

GIT = "git config --global user.name t; git config --global user.email t@example.test; set -e; "
# Files older than the index, which git trusts without reading them.
MAKE = """mkdir -p d; echo a > f; echo b > d/g; printf 'x\\r\\n' > w.bat; ln -s f link
    echo '*.bat eol=crlf' > .gitattributes
    touch -hd '2020-01-01 00:00:00.5' f d/g w.bat link .gitattributes
    git add .; git commit -qm a
"""
CHECK = """git diff-index --name-only HEAD
    printf -- '--- a/f\\n+++ b/f\\n@@ -1 +1 @@\\n-a\\n+c\\n' | git apply --index && echo applied"""


@pytest.mark.parametrize(
    ("start", "place"),
    [
        ("git init -q", "."),
        ("git init -q --object-format=sha256", "."),
        ("git init -q; git config index.version 4", "."),
        ("git init -q ~/repo; cd ~/repo", "~/repo"),
        ("git init -q --separate-git-dir=.store sub; cd sub", "sub"),
        ("git init -q; git commit -qm 0 --allow-empty; git worktree add -q w; cd w", "w"),
    ],
    ids=["plain", "sha256", "version 4", "in HOME", "as a submodule", "linked worktree"],
)
def test_a_clean_repository_is_clean_in_the_next_call(gateway, start, place):
    _, look, last = gateway.run(shell(f"{GIT}{start}; {MAKE}", "true", f"cd {place}; {CHECK}"))[
        "calls"
    ]
    assert (look["changes"], last["stdout"]) == ([], "applied\n")


def test_it_stays_clean_in_task_scope_after_its_files_were_read(gateway):
    task = shell(
        f"{GIT}git init -q; {MAKE}", "sleep 1; cat f d/g", CHECK, sandbox={"scope": "task"}
    )
    with gateway.policy("permit (principal, action, resource);"):
        assert gateway.result(task)["stdout"] == "applied\n"


@pytest.mark.parametrize("between", ["", "; git status"], ids=["alone", "with a new index"])
def test_a_file_swapped_for_one_of_the_same_size_and_time_still_shows(gateway, between):
    task = shell(f"{GIT}git init -q; {MAKE}", f"mv d/g f{between}", "git status --porcelain")
    assert gateway.result(task)["stdout"] == " D d/g\n M f\n"


def test_so_does_an_edit_that_comes_in_an_archive_with_fixed_times(gateway, session):
    def upload(content):
        packed = b"".join(tar.pack([tar.Member("f", "file", 0o644, 1, 10**9, [content])]))
        return gateway.http.post("/v1/uploads", content=packed).json()["upload"]

    steps = [f"{GIT}git init -q; git add f; git commit -qm a", "git diff-index --name-only HEAD"]
    assert gateway.result(shell(*steps, upload=upload(b"1"), session_id=session))["stdout"] == ""
    task = shell("git status --porcelain", upload=upload(b"2"), session_id=session)
    assert gateway.result(task)["stdout"] == " M f\n"


def test_a_damaged_repository_is_carried_over_as_it_is(gateway):
    make = "mkdir -p .git a/.git/index b; echo DIRC > .git/index; echo 'gitdir: /etc' > b/.git"
    make += "; mkdir c; printf 'gitdir: a\\0b' > c/.git"
    assert gateway.result(shell(make, "cat .git/index"))["stdout"] == "DIRC\n"
