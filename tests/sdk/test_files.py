import io
import os
import subprocess

import pytest

from fumehood_sdk import download, tar, upload


def make(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)


def chosen(*paths, exclude=()):
    return {m.path for m in upload.select(paths, exclude).members if m.kind != "dir"}


@pytest.mark.parametrize("folder", [".", "sub"])
def test_an_upload_holds_what_git_would_add(tmp_path, folder):
    names = ["a.py", ".env", "x.log", "keep.log", "build/o", "top", "#x", "[b]", "private"]
    make(tmp_path, {f"{where}/{name}": b"" for name in names for where in (".", "sub", "sub/deep")})
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    rules = (
        b"\xef\xbb\xbf.env\r\n\r\n# note\r\n*.log\r\n!keep.log\r\nbuild/\r\n!build/o\r\n/top\r\n"
    )
    more = {"sub/.gitignore": b"!x.log\n/a.py\n\\#x", ".git/info/exclude": b"private\n"}
    make(tmp_path, {".gitignore": rules, **more})
    command = ["git", "-c", "core.excludesFile=", "ls-files", "--others", "--exclude-standard"]
    by_git = subprocess.check_output(command, cwd=tmp_path / folder, text=True).split()
    assert chosen(tmp_path / folder) == set(by_git)


def test_excludes_links_and_special_files(tmp_path):
    make(tmp_path, {"in/a": b"", "in/big.bin": b"", "in/m/.git": b"", "outside/secret": b""})
    (tmp_path / "in/link").symlink_to(tmp_path / "outside")
    os.mkfifo(tmp_path / "in/pipe")
    make(tmp_path, {"in/\udcff": b""})
    assert chosen(tmp_path / "in", exclude=["*.bin"]) == {"a", "link"}
    assert upload.select([tmp_path / "in"]).skipped == ["pipe", "\udcff"]


def file(path):
    return tar.Member(path, "file", 0o4755, 3, 0, [b"new"])


def link(path, target):
    return tar.Member(path, "link", 0o777, target=target)


def save(folder, *members):
    return download.save(io.BytesIO(b"".join(tar.pack(members))), folder)


def test_saving_never_writes_outside_the_folder(tmp_path):
    make(tmp_path, {"outside/file": b"old", "out/.git/config": b"old"})
    out, outside = tmp_path / "out", tmp_path / "outside"
    (out / "was-link").symlink_to(outside / "file")
    (out / "was-folder").symlink_to(outside)
    saved = save(
        out,
        file("../outside/file"),
        file(f"{outside}/file"),
        file("was-link"),
        file("was-folder/file"),
        link("up", "../outside"),
        file("up/file"),
        link("chain", "here/../outside"),
        link("here", "."),
        link("hooks", ".git"),
        file("hooks/config"),
        file(".GIT/config"),
        link("beside", "was-link"),
    )
    assert [(path.name, path.read_bytes()) for path in outside.iterdir()] == [("file", b"old")]
    assert (out / ".git/config").read_bytes() == b"old"
    assert saved.files == [out / "was-link"]
    assert {"up", "chain", "up/file"} <= set(saved.skipped)
    assert (out / "beside").read_bytes() == b"new"
    assert not (out / "was-link").stat().st_mode & 0o4000
