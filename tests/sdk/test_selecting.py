"""What an upload holds, in both SDKs, with git and without it."""

import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fumehood_sdk import FumehoodError
from tests.sdk.both import Python, make

GIT = shutil.which("git")
EXAMPLES = settings(max_examples=40, suppress_health_check=list(HealthCheck))


@pytest.fixture(autouse=True)
def user(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    return home


@pytest.fixture(params=["git", "no git"])
def pack(request, sdk, monkeypatch):
    if request.param == "no git":
        monkeypatch.setenv("PATH", "")
    return sdk.pack


def git(folder, *words, check=True):
    settings = [
        "-c",
        "user.name=t",
        "-c",
        "user.email=t@t.test",
        "-c",
        "protocol.file.allow=always",
    ]
    env = os.environ | {"PATH": f"{Path(GIT).parent}:{os.defpath}"}
    command = [GIT, *settings, *map(str, words)]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True)
    assert not (check and done.returncode), done.stderr
    return os.fsdecode(done.stdout)


def repository(root, committed=(), *options):
    root.mkdir(parents=True, exist_ok=True)
    git(make(root, committed), "init", "-q", "-b", "main", *options)
    git(root, "add", "-f", ".")
    git(root, "commit", "-qm", "first", "--allow-empty")
    return root


def by_git(folder):
    return set(git(folder, "ls-files", "-zco", "--exclude-standard").split("\0")[:-1])


@pytest.mark.parametrize("folder", [".", "sub", "sub/deep"])
def test_an_upload_holds_what_git_lists(pack, tmp_path, user, folder):
    repository(tmp_path, ["fixture.log", "sub/build/kept", "sub/deep/a.log"])
    names = ["a.py", ".env", "x.log", "keep.log", "build/o", "top", "#x", "[b]", "private", "mine"]
    make(tmp_path, [f"{where}/{name}" for name in names for where in (".", "sub", "sub/deep")])
    rules = "\ufeff.env\r\n\r\n# note\r\n*.log\r\n!keep.log\r\nbuild/\r\n!build/o\r\n/top\r\n"
    more = {"sub/.gitignore": "!x.log\n/a.py\n\\#x", ".git/info/exclude": "private\n"}
    make(tmp_path, {".gitignore": rules, **more})
    make(user, {".config/git/ignore": "mine"})
    assert pack(tmp_path / folder).files == by_git(tmp_path / folder)


@pytest.mark.parametrize("is_repository", [True, False])
def test_an_allow_list_keeps_every_subfolder(pack, tmp_path, is_repository):
    if is_repository:
        repository(tmp_path)
    make(tmp_path, {".gitignore": "*\n!*/\n!*.py\n", "a.py": "", "b/c/d.py": "", "e/f.txt": ""})
    assert pack(tmp_path).members.keys() == {"a.py", "b", "b/c", "b/c/d.py"}


@pytest.mark.parametrize("is_repository", [True, False])
def test_the_users_ignore_file_may_have_another_name(pack, tmp_path, user, is_repository):
    if is_repository:
        repository(tmp_path)
    config = '[Core]\r\n\texcludesFile = "~/my list" ; note\r\n[other]\r\nexcludesfile = no\r\n'
    make(user, {".gitconfig": config, "my list": ".env\n", ".config/git/ignore": "a\n"})
    assert pack(make(tmp_path, [".env", "a"])).files == {"a"}


def test_a_folder_arrives_if_it_is_empty_and_not_if_it_holds_just_ignored_files(pack, tmp_path):
    repository(tmp_path, {".gitignore": "*.pyc\nout/\n", "src/a": ""})
    make(tmp_path, ["e/", ":e/f/", "src/e/", "out/e/", "e2/out/", "gone/__pycache__/a.pyc"])
    assert pack(tmp_path).folders == {"e", ":e", ":e/f", "src", "src/e"}
    assert pack(tmp_path / ":e").folders == {"f"}


@pytest.mark.parametrize("folder", ["dist", "dist/web"])
def test_a_folder_that_is_named_is_wanted_though_it_is_ignored(pack, tmp_path, folder):
    repository(tmp_path, {".gitignore": "dist\n*.js\n", f"{folder}/tracked.map": ""})
    make(tmp_path / folder, {".gitignore": "*.map", "a.js": "", "a.map": ""})
    assert pack(tmp_path / folder).files == {".gitignore", "a.js", "tracked.map"}


def test_a_folder_whose_contents_are_ignored_gives_what_git_lists(pack, tmp_path):
    repository(tmp_path, {".gitignore": "keys/*\n", "keys/.keep": ""})
    assert pack(make(tmp_path, ["keys/private"]) / "keys").files == {".keep"}


def test_submodules_and_nested_repositories_follow_their_own_rules(pack, tmp_path):
    inner = repository(tmp_path / "inner", {".gitignore": "*.o\n", "kept.o": "", "a.log": ""})
    top = repository(tmp_path / "top", {".gitignore": "*.log\nvendor\n"})
    for name in ("ready", "absent"):
        git(top, "submodule", "add", inner, name)
    git(top, "commit", "-qm", "second")
    git(top, "submodule", "deinit", "absent")
    for name in ("nested", "vendor"):
        git(top, "clone", inner, name)
    make(top, ["ready/new", "ready/b.o", "nested/b.o"])
    make(top, {"copied/.git": "gitdir: ../nowhere", "copied/a": ""})
    packed = pack(top)
    within = {f"{where}/{name}" for where in ("ready", "nested") for name in by_git(inner)}
    assert packed.files == {".gitignore", ".gitmodules", "ready/new", "copied/a", *within}
    assert "absent" in packed.folders
    assert pack(top / "ready").files == by_git(top / "ready")
    assert pack(top, "/ready/kept.o", "nested").files == {
        name for name in packed.files if name != "ready/kept.o" and "nested" not in name
    }


def test_a_linked_worktree_and_a_sparse_checkout(pack, tmp_path):
    main = repository(tmp_path / "main", {".gitignore": "*.log", "in/a.log": "", "out/b": ""})
    make(main, {".git/info/exclude": "private"})
    git(main, "worktree", "add", "../linked")
    linked = make(tmp_path / "linked", ["private", "new"])
    git(linked, "sparse-checkout", "set", "--sparse-index", "in")
    assert pack(linked).files == {".gitignore", "in/a.log", "new"}


@pytest.mark.parametrize("options", [["--index-version", "4"], ["--skip-worktree", "a.log"]])
@pytest.mark.parametrize("algorithm", ["sha1", "sha256"])
def test_each_format_of_index(pack, tmp_path, options, algorithm):
    names = {"a.log", f"b/{'long' * 50}.log", "b/longer.log", "c.log"}
    git(repository(tmp_path, names, f"--object-format={algorithm}"), "update-index", *options)
    make(tmp_path, {".git/info/exclude": "*.log", "d.log": ""})
    assert pack(tmp_path).files == names


def test_what_git_lists_may_be_gone_changed_in_kind_or_in_conflict(pack, tmp_path):
    top = repository(tmp_path / "top", ["deleted", "linked/secret", "a/b", "c", "both"])
    for branch in ("other", "main"):
        git(top, "checkout", "-B", branch, "main")
        git(make(top, {"both": branch}), "commit", "-am", branch)
    git(top, "merge", "other", check=False)
    for name in ("deleted", "c"):
        (top / name).unlink()
    for name in ("linked", "a"):
        shutil.rmtree(top / name)
    (top / "linked").symlink_to(make(tmp_path / "outside", ["secret"]))
    assert pack(make(top, ["a", "c/d"])).files == {"linked", "a", "c/d", "both"}


def test_odd_names(pack, tmp_path):
    names = {"a b", "a\nb", "a\tb", '"', "-x", ":(top)y/z", "*", "猫/é", "a\\b", "? x", " ", "..."}
    repository(tmp_path, names)
    make(tmp_path, [*(f"new/{name}" for name in names), "\udcff/a"])
    packed = pack(tmp_path)
    assert packed.files == names | {f"new/{name}" for name in names}
    assert len(packed.skipped) == 2


def test_links_stay_links_and_special_files_are_reported(sdk, tmp_path):
    make(tmp_path, ["in/a", "in/m/.git", "outside/secret"])
    (tmp_path / "in/link").symlink_to(tmp_path / "outside")
    os.mkfifo(tmp_path / "in/pipe")
    packed = sdk.pack(tmp_path / "in")
    assert (packed.files, packed.skipped) == ({"a", "link"}, ["pipe"])


def test_modes_and_exact_times_are_packed(sdk, tmp_path):
    make(tmp_path, ["d/f"])
    (tmp_path / "l").symlink_to("d")
    for name, mode in {"d/f": 0o751, "d": 0o700}.items():
        (tmp_path / name).chmod(mode)
    for name in ("d/f", "d", "l"):
        os.utime(tmp_path / name, ns=(0, 1_700_000_000_012_345_678), follow_symlinks=False)
    members = sdk.pack(tmp_path).members
    assert {member.pax_headers["mtime"] for member in members.values()} == {"1700000000.012345678"}
    assert (members["d/f"].mode, members["d"].mode) == (0o751, 0o700)


def test_a_hooks_variables_do_not_redirect_git(sdk, tmp_path, monkeypatch):
    top = repository(tmp_path / "top", {".gitignore": "*.log\n.env", "a.log": ""})
    other = repository(tmp_path / "other", [".env"])
    monkeypatch.setenv("GIT_DIR", str(other / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(other / ".git/index"))
    monkeypatch.setenv("GIT_LITERAL_PATHSPECS", "1")
    assert sdk.pack(make(top, [".env", "empty/"])).files == {".gitignore", "a.log"}


def test_a_repository_cannot_have_a_program_run(sdk, tmp_path, monkeypatch):
    top = repository(tmp_path / "top", {"git": f"#!/bin/sh\n: > {tmp_path}/ran\n"})
    (top / "git").chmod(0o755)
    git(top, "config", "core.fsmonitor", top / "git")
    monkeypatch.chdir(top)
    monkeypatch.setenv("PATH", f".:{os.environ['PATH']}")
    assert sdk.pack(top).files == {"git"}
    assert not (tmp_path / "ran").exists()


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give files away")
def test_another_users_checkout_is_listed_unless_the_folder_is_not_theirs(sdk, tmp_path):
    repository(tmp_path, {"sub/.gitignore": "*.log", "sub/a.log": ""})
    make(tmp_path, ["sub/b.log", "mine/a"])
    for name in (".", ".git", "sub"):
        os.chown(tmp_path / name, 12345, 12345)
    assert sdk.pack(tmp_path / "sub").files == {".gitignore", "a.log"}
    with pytest.raises(FumehoodError, match=r"safe\.directory"):
        sdk.pack(tmp_path / "mine")


@pytest.mark.parametrize("damage", [{".git/index": "damaged"}, {"sub/.git": "gitdir: /nowhere"}])
def test_a_repository_that_cannot_be_read_sends_nothing(pack, tmp_path, damage):
    make(repository(tmp_path, ["sub/a"]), damage)
    with pytest.raises(FumehoodError, match="git"):
        pack(tmp_path / "sub")


def test_exclude_leaves_out_tracked_files_and_brings_back_ignored_ones(pack, tmp_path):
    repository(tmp_path, {".gitignore": "dist\n*.log\n", "a.bin": "", "b.bin": "", "docs/a": ""})
    make(tmp_path, ["dist/a.js", "dist/a.log", "a.log"])
    assert pack(tmp_path, "*.bin", "docs/", ".*").members == {}
    assert pack(tmp_path, "*.bin", "!b.bin", "!dist", ".*").files == {
        "b.bin",
        "docs/a",
        "dist/a.js",
    }


@pytest.mark.parametrize(
    "line",
    [
        "!.git",
        "!.git/",
        "!/.git/config",
        "!**/.git",
        "",
        "#a",
        "./a",
        "../a",
        "[a",
        "a\\",
        "!dist/a",
        "{root}/a",
    ],
)
def test_an_exclude_that_cannot_take_effect_is_an_error(sdk, tmp_path, line):
    make(tmp_path, {".gitignore": "dist", "dist/a": "", "a": ""})
    with pytest.raises(FumehoodError, match="cannot take effect"):
        sdk.pack(tmp_path, line.format(root=tmp_path))


def test_a_source_names_a_folder_whatever_its_checkouts_path_and_token(typescript, tmp_path):
    def source(path):
        assert Python().pack(path).source == typescript.pack(path).source
        return Python().pack(path).source

    urls = ["https://ci:one@git.test/a.git", "https://ci:t@o@git.test/a", "https://git.test/b.git"]
    one, two, other = (repository(tmp_path / f"猫{n}", ["sub/a", "sub/b"]) for n in range(3))
    plain = make(tmp_path / "plain", ["a"])
    assert source(one) != source(two)
    for checkout, url in zip((one, two, other), urls, strict=True):
        git(checkout, "remote", "add", "origin", url)
    (tmp_path / "alias").symlink_to(plain)
    assert [source(one), source(one / "sub/a")] == [source(two), source(two / "sub/a")]
    assert source(plain) == source(tmp_path / "alias")
    paths = [one, one / "sub", one / "sub/a", one / "sub/b", other, plain, plain / "a"]
    assert len(set(map(source, paths))) == len(paths)


NAMES = ["a", "b", "ab", "A", "a.b", "é", "a b", "a ", "[a]", "!a", "#a", "-", "*", "\\", "1", "]"]
PIECES = [*"aab/*?![]^-\\ #.é\r\t", "/", "*", "/**/", "[a-b]", "[!a]", "[b-a]", "[]a]", "[a-]"]
PIECES += ["[[:digit:]]", "[[:upper:]a]", "[[:no:]]", "[[:a]", "[\\]]", "[a/]", "\\ ", "\udcff"]
# Releases of git differ on whether a `**` that follows a letter spans folders.
LINES = st.builds(
    lambda *parts: "".join(parts),
    st.sampled_from(["", "", "!", "/", "**/", "!**/"]),
    st.lists(st.sampled_from(PIECES), max_size=4)
    .map("".join)
    .filter(lambda it: "**" not in it.replace("/**/", "")),
    st.sampled_from(["", "", "/", "/**", " "]),
).filter(lambda line: "**\\/" not in line)
RULES = st.lists(LINES, max_size=6).map("\n".join)


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    folders = ["", "aa/", "aa/b.a/", "aa/b.a/aa/", "ba/"]
    root = make(tmp_path_factory.mktemp("tree"), [a + b for a in folders for b in NAMES])
    return root, repository(tmp_path_factory.mktemp("judge")) / ".git"


@EXAMPLES
@given(RULES, RULES, RULES)
def test_outside_a_repository_ignore_files_are_read_as_git_would(sdk, tree, user, top, inner, own):
    root, judge = tree
    make(root, {".gitignore": top, "aa/.gitignore": inner})
    make(user, {".config/git/ignore": own})
    listed = git(root, f"--git-dir={judge}", "ls-files", "-zo", "--exclude-standard")
    assert sdk.pack(root).files == set(listed.split("\0")[:-1])


def test_no_line_makes_matching_slow(sdk, tmp_path):
    deep = f"{'a/' * 40}{'a' * 200}"
    make(tmp_path, {".gitignore": f"{'*a' * 60}b\n{'**/a/' * 30}b\n{'[[:' * 200}", deep: ""})
    assert sdk.pack(tmp_path).files == {".gitignore", deep}


@EXAMPLES
@given(
    st.binary(max_size=60),
    st.integers(0, 200),
    st.sampled_from(["index", "config", "info/exclude"]),
)
def test_no_damage_to_gits_files_crashes_their_readers(sdk, sound, monkeypatch, noise, place, name):
    monkeypatch.setenv("PATH", "")
    with tempfile.TemporaryDirectory() as folder:
        path = shutil.copytree(sound, Path(folder, "copy")) / ".git" / name
        content = path.read_bytes()
        path.write_bytes(content[:place] + noise + content[place + len(noise) :])
        with suppress(FumehoodError):
            assert sdk.pack(Path(folder, "copy")).files <= {"a", "b/c"}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    root = repository(tmp_path_factory.mktemp("sound"), ["a", "b/c"], "--template=")
    git(root, "update-index", "--index-version", "4")
    return make(root, {".git/info/exclude": "*.log\n"})
