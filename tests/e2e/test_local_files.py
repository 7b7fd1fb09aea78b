"""`run` between a local folder and a session."""

import pytest

from tests.sdk.both import make


def test_a_second_upload_removes_what_its_folder_no_longer_has(gateway, tmp_path, session):
    one, two = make(tmp_path / "one", ["kept", "old/gone"]), make(tmp_path / "two", ["other"])
    run = ["run", "--session", session, "--upload", one]
    gateway.cli(*run, "--upload", two, "touch", "made").check_returncode()
    (one / "old/gone").unlink()
    (one / "old").rmdir()
    assert gateway.cli(*run, "ls").stdout == b"kept\nmade\nother\n"


def test_run_keeps_local_work_and_says_what_it_did(gateway, tmp_path, session):
    files = {".gitignore": ".env", ".env": "mine", "edited": "old", "plain": "old", "same": "old"}
    run = ["run", "--session", session, "--output", make(tmp_path, files)]
    gateway.cli(*run, "--upload", tmp_path, "true").check_returncode()
    make(tmp_path, {"edited": "mine", "same": "mine"})
    script = "printf new | tee .env edited plain; touch z1 z2 z3 z4 z5 z6"
    said = gateway.cli(*run, "--artifact", "*", "sh", "-c", script).stderr.decode()
    assert said.replace(f"{tmp_path}/", "").splitlines() == [
        "fumehood: wrote: plain, z1, z2, z3, z4 and 2 more",
        "fumehood: left alone, as the sandbox has no change to it: .gitignore, same",
        "fumehood: kept your .env as it is; the sandbox's version is .env.fumehood",
        "fumehood: kept your edited as it is; the sandbox's version is edited.fumehood",
    ]
    texts = [(tmp_path / name).read_text() for name in (".env", "edited", "same", "plain")]
    assert texts == ["mine", "mine", "mine", "new"]


def test_an_artifacts_name_adds_no_line_to_what_run_says(gateway, tmp_path):
    run = ["run", "--artifact", "*", "--output", tmp_path]
    said = gateway.cli(*run, "touch", "a\nfumehood: wrote: b").stderr.decode()
    assert said == f"fumehood: wrote: {tmp_path}/a\\nfumehood: wrote: b\n"


def test_what_a_session_gave_earlier_is_replaced_unless_it_was_edited(gateway, tmp_path, session):
    names = ["uploaded", "made", "made-and-edited", ".env"]
    make(tmp_path, {".gitignore": ".env", ".env": "mine", "uploaded": "old"})
    run = ["run", "--session", session, "--output", tmp_path]

    def write(text, patterns, *more):
        options = [word for pattern in patterns for word in ("--artifact", pattern)]
        script = f"printf {text} | tee {' '.join(names)}"
        gateway.cli(*run, *options, *more, "sh", "-c", script).check_returncode()
        return [(tmp_path / name).read_text() for name in names]

    assert write("1", ["*", *names[1:3]], "--upload", tmp_path) == ["1", "1", "1", "mine"]
    make(tmp_path, {"made-and-edited": "mine"})
    assert write("2", names) == ["2", "2", "mine", "2"]
    assert (tmp_path / "made-and-edited.fumehood").read_text() == "2"


def test_a_named_artifact_replaces_an_old_file_but_not_a_newer_one(gateway, tmp_path):
    make(tmp_path, {"r/old": "mine"})
    result = gateway.sdk.run("mkdir r; printf new | tee r/old r/newer", artifacts=["r"])
    (tmp_path / "r/newer").write_text("mine")
    saved = gateway.sdk.save_artifacts(result.task_id, tmp_path)
    assert (saved.files, [*saved.beside]) == ([tmp_path / "r/old"], [tmp_path / "r/newer"])


@pytest.mark.parametrize(
    "options", [["--upload", ".", "--exclude", "!.git"], ["--exclude", "a"], ["--upload", "."] * 65]
)
def test_options_that_cannot_take_effect_are_a_usage_error(gateway, options):
    result = gateway.cli("run", *options, "echo", "ran")
    assert (result.returncode, result.stdout) == (2, b"")
