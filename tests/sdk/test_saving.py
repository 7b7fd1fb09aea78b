"""What saving artifacts does to a folder, in both SDKs."""

import io
import json
import os
import tarfile
from hashlib import sha256

import pytest

from fumehood_sdk import download, tar, upload
from tests.sdk.both import make

LONG_AGO, NOT_YET = 10**9, 2**62


def digest(text):
    return sha256(text.encode()).hexdigest()


def file(path, text="new", mode=0o644, **facts):
    return tar.Member(path, "file", mode, len(text), 0, [text.encode()], comment=json.dumps(facts))


def link(path, target, **facts):
    return tar.Member(path, "link", 0o777, target=target, comment=json.dumps(facts))


def folder(path):
    return tar.Member(path, "dir", 0o755)


def uploaded(path, text="old"):
    return {"source": upload.source_of(path), "uploaded": digest(text)}


def contents(root):
    paths = (path for path in root.rglob("*") if path.is_file())
    return {str(path.relative_to(root)): path.read_text() for path in paths}


WRITTEN, KEPT = {"a": "new"}, {"a": "mine", "a.fumehood": "new"}
EARLIER = {"earlier": [digest("pulled")]}
CASES = {
    # What is here, where the upload came from, the other facts, and what is here afterwards.
    "is as uploaded": ("old", "here", {"named": False}, WRITTEN),
    "was edited": ("mine", "here", {}, KEPT),
    "was edited, and not in the sandbox": ("mine", "here", {"changed": False}, {"a": "mine"}),
    "was edited in the same way": ("new", "here", {}, WRITTEN),
    "was deleted": (None, "here", {}, {"a.fumehood": "new"}),
    "was deleted, and not changed in the sandbox": (None, "here", {"changed": False}, {}),
    "was uploaded by itself, and edited": ("mine", "file", {}, KEPT),
    "was uploaded in a tar, and edited": ("mine", "tar", {}, KEPT),
    "was uploaded in a tar": ("old", "tar", {"named": False}, WRITTEN),
    "was kept out, and is named": ("mine", None, {}, WRITTEN),
    "was kept out": ("mine", None, {"named": False}, KEPT),
    "is absent": (None, None, {"named": False}, WRITTEN),
    "is absent from another folder": (None, "elsewhere", {"changed": False}, WRITTEN),
    "is an old report in another folder": ("mine", "elsewhere", {}, WRITTEN),
    "is in another folder, and not named": ("mine", "elsewhere", {"named": False}, KEPT),
    "is in another folder, and not changed": (
        "mine",
        "elsewhere",
        {"changed": False},
        {"a": "mine"},
    ),
    "was pulled before": ("pulled", "here", EARLIER, WRITTEN),
    "was made there, and pulled": ("pulled", None, EARLIER | {"named": False}, WRITTEN),
    "was made there, pulled and edited": ("mine", None, EARLIER, KEPT),
}


@pytest.mark.parametrize("case", CASES)
def test_local_work_is_never_lost(sdk, tmp_path, case):
    local, origin, facts, expected = CASES[case]
    make(tmp_path, {"a": local} if local else {})
    origins = {
        "here": uploaded(tmp_path),
        "file": uploaded(tmp_path / "a"),
        "elsewhere": uploaded(tmp_path.parent),
        "tar": {"uploaded": digest("old")},
        None: {},
    }
    artifact = file("a", **origins[origin], **facts)
    saved = sdk.save(tmp_path, artifact, began_ns=NOT_YET)
    assert contents(tmp_path) == expected
    a, copy = tmp_path / "a", tmp_path / "a.fumehood"
    if copy.exists():
        assert saved == download.Saved(beside={a: copy})
    elif expected.get("a") == local:
        assert saved == download.Saved(unchanged=[a])
    else:
        assert saved == download.Saved(files=[a])
    assert sdk.save(tmp_path, artifact).files == []
    assert contents(tmp_path) == expected


def test_a_file_made_while_the_task_ran_is_kept_though_it_is_named(sdk, tmp_path):
    sdk.save(make(tmp_path, {"a": "mine"}), file("a", named=True), began_ns=LONG_AGO)
    assert contents(tmp_path) == KEPT


def test_the_sandboxs_version_overwrites_nothing_beside(sdk, tmp_path):
    long = "é" * 127
    mine = {"a": "mine", "a.fumehood": "merged", long: "mine"}
    members = [file("a", named=False), file("a.fumehood-2", "other"), file(long, named=False)]
    saved = sdk.save(make(tmp_path, mine), *members)
    assert contents(tmp_path).items() > mine.items()
    assert [path.read_text() for path in saved.beside.values()] == ["new", "other", "new"]


def test_two_artifacts_with_one_place_both_survive(sdk, tmp_path):
    """As `README` and `readme` have where letter case is ignored."""
    sdk.save(tmp_path, file("a", "first"), file("a", "second"))
    assert contents(tmp_path) == {"a": "first", "a.fumehood": "second"}


@pytest.mark.parametrize(
    ("local", "text", "mode", "began_ns", "expected"),
    [
        (0o644, "old", 0o755, NOT_YET, 0o755),
        (0o755, "old", 0o644, NOT_YET, 0o644),
        (0o664, "new", 0o664, NOT_YET, 0o664),
        (0o600, "new", 0o4777, NOT_YET, 0o700),
        (0o755, "new", 0o644, LONG_AGO, 0o755),
    ],
)
def test_a_mode_comes_back_but_adds_no_reader(sdk, tmp_path, local, text, mode, began_ns, expected):
    path = make(tmp_path, {"a": "old"}) / "a"
    path.chmod(local)
    sdk.save(tmp_path, file("a", text, mode, **uploaded(tmp_path)), began_ns=began_ns)
    assert (path.read_text(), path.stat().st_mode & 0o7777) == (text, expected)


def test_times_and_empty_folders_come_back_and_a_deleted_folder_does_not(sdk, tmp_path):
    gone = file("gone/a", changed=False, **uploaded(tmp_path))
    timed = file("a")._replace(mtime_ns=1_700_000_000_250_000_000)
    sdk.save(tmp_path, timed, folder("empty"), folder("gone"), gone)
    assert sorted(os.listdir(tmp_path)) == ["a", "empty"]
    assert (tmp_path / "a").stat().st_mtime_ns == timed.mtime_ns


def test_a_file_and_a_folder_do_not_replace_each_other(sdk, tmp_path):
    mine = {"a/mine": "mine", "b": "mine"}
    saved = sdk.save(make(tmp_path, mine), file("a"), folder("b"), file("b/c/d"))
    assert contents(tmp_path) == mine | {"a.fumehood": "new", "b.fumehood/c/d": "new"}
    assert saved.beside.keys() == {tmp_path / "a", tmp_path / "b"}


def test_links_follow_the_same_rules(sdk, tmp_path):
    for name, target in {"same": "old", "edited": "mine"}.items():
        (tmp_path / name).symlink_to(target)
    facts = uploaded(tmp_path)
    saved = sdk.save(tmp_path, link("edited", "new", **facts), link("same", "new", **facts))
    targets = {path.name: os.readlink(path) for path in tmp_path.iterdir()}
    assert targets == {"same": "new", "edited": "mine", "edited.fumehood": "new"}
    assert saved.links == [tmp_path / "same"]


def test_a_link_that_is_refused_destroys_no_file(sdk, tmp_path):
    saved = sdk.save(make(tmp_path, {"a": "old"}), link("a", "../x", **uploaded(tmp_path)))
    assert (contents(tmp_path), saved.skipped) == ({"a": "old"}, ["a"])


def test_saving_never_writes_outside_the_folder(sdk, tmp_path):
    make(tmp_path, {"outside/file": "old", "out/.git/config": "old"})
    out, outside = tmp_path / "out", tmp_path / "outside"
    (out / "was-link").symlink_to(outside / "file")
    (out / "was-folder").symlink_to(outside)
    refused = [
        *map(file, ["../outside/file", f"{outside}/file", "was-folder/file", ".GIT/config"]),
        link("up", "../outside"),
        file("up/file"),
        link("absolute", str(outside)),
        link("chain", "here/../outside"),
        link("one-day", "later/../outside"),
        link("through", "here/was-folder"),
        link("loop", "loop"),
        link("hooks", ".git"),
        file("hooks/config"),
    ]
    kept = [link("beside", "was-link"), link("here", "."), link("d/up", "../here")]
    saved = sdk.save(out, *refused, *kept, file("was-link", mode=0o4755))
    assert (contents(outside), contents(out / ".git")) == ({"file": "old"}, {"config": "old"})
    assert sorted(saved.skipped) == sorted(member.path for member in refused)
    assert (saved.files, len(saved.links)) == ([out / "was-link"], len(kept))
    assert (out / "beside").read_text() == "new"
    assert not (out / "was-link").stat().st_mode & 0o4000


GIT_ALIASES = [".git", ".GiT", "GIT~1", ".git.", ".git . ", ".git::$INDEX_ALLOCATION"]
GIT_ALIASES += [".g\u200cit", "\ufeff.git", ".git\\hooks\\x", "a\\.git\\config"]
NOT_ON_WINDOWS = [
    "a\\b",
    "..\\a",
    "C:",
    "C:a",
    "a:stream",
    "a.",
    "a ",
    "a?",
    "a\n",
    "NUL",
    "con.txt",
]
NOT_ON_WINDOWS += ["COM1", "lpt² .x", "CONIN$"]


def test_names_that_another_system_takes_for_something_else(sdk):
    def safe(on_windows):
        names = [*GIT_ALIASES, *NOT_ON_WINDOWS, *ordinary]
        return [name for name in names if sdk.is_safe(name, on_windows)]

    ordinary = [".gitignore", ".github", "a.git", "git", "console", "com10", "猫"]
    assert safe(on_windows=True) == ordinary
    assert safe(on_windows=False) == NOT_ON_WINDOWS + ordinary


def test_an_interruption_leaves_the_old_file_and_no_draft(tmp_path):
    cut = b"".join(tar.pack([file("a", "x" * 10_000)]))[:5000]
    with pytest.raises(tarfile.ReadError):
        download.save(io.BytesIO(cut), make(tmp_path, {"a": "old"}))
    assert contents(tmp_path) == {"a": "old"}
