"""HOME lasts as long as the workspace does, less its caches."""

import io
import json
import tarfile

import pytest

from tests.harness.gateway import calls, python, shell
from tests.harness.wheels import wheel

ALL = "permit (principal, action, resource);"
HOME = "/home/sandbox"


def test_what_pip_and_git_put_in_home_is_there_for_later_calls_and_tasks(gateway, session):
    files = {"tiny.py": "VALUE = 7\ndef main(): print('the script ran')"}
    archive = wheel("tiny", files, scripts={"tiny": "tiny:main"})
    install = (
        f"import pathlib; pathlib.Path('/tmp/tiny-1-py3-none-any.whl').write_bytes({archive!r})\n"
        "import os; os.system('pip install -q --no-index /tmp/*.whl; git config --global a.b c')"
    )
    gateway.run(python(install, session_id=session, timeouts={"tool_ms": 120_000}))
    use = calls(
        ("python", {"code": "import tiny; print(tiny.VALUE)"}),
        ("run_command", {"argv": ["tiny"]}),
        ("shell_command", {"command": "git config a.b"}),
        session_id=session,
    )
    assert [c["stdout"] for c in gateway.run(use)["calls"]] == ["7\n", "the script ran\n", "c\n"]
    assert gateway.result(shell("ls -A ~"))["stdout"] == ""


def test_its_changes_are_on_record_after_the_workspaces_and_its_caches_are_not_kept(gateway):
    make = "mkdir -p ~/.cache/x ~/.npm ~/a/.cache; touch ~/.cache/x/f ~/.npm/f ~/a/.cache/f z"
    body = gateway.run(shell(make, "find ~ -type f; rm -r ~/a"))
    paths = ["z", f"{HOME}/a", f"{HOME}/a/.cache", f"{HOME}/a/.cache/f"]
    first, second = gateway.records("call.finished", task_id=body["task_id"])
    assert [(c["path"], c["change"]) for c in first["changes"]] == [(p, "added") for p in paths]
    assert [(c["path"], c["change"]) for c in second["changes"]] == [
        (path, "deleted") for path in paths[1:]
    ]
    assert body["calls"][1]["stdout"] == f"{HOME}/a/.cache/f\n"
    for path in ("~", "~/a/", f"{HOME}/a/.cache/f"):
        search = ["audit", "search", "--json", "--task", body["task_id"], "--path", path]
        found = json.loads(gateway.cli(*search).stdout)
        assert {record["seq"] for record in found} == {first["seq"], second["seq"]}


def test_a_program_in_home_stands_in_for_none_of_the_images(gateway):
    plant = "mkdir -p ~/.local/bin; cp /bin/false ~/.local/bin/true"
    task = calls(("shell_command", {"command": plant}), ("run_command", {"argv": ["true"]}))
    assert gateway.result(task)["status"] == "ok"


def test_home_is_in_no_download_and_goes_when_the_workspace_is_replaced(gateway, session):
    body = gateway.run(shell("touch f ~/.netrc", session_id=session, artifacts=["**", "*/*/*"]))
    assert body["artifacts"] == ["f"]
    packed = gateway.http.get(f"/v1/sessions/{session}/workspace").content
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        assert archive.getnames() == ["f"]
    gateway.http.put(f"/v1/sessions/{session}/workspace", content=packed).raise_for_status()
    assert gateway.result(shell("ls -A ~", session_id=session))["stdout"] == ""


def test_a_read_only_workspace_keeps_nothing_in_home(gateway):
    task = shell("touch ~/f", "ls ~", sandbox={"read_only_workspace": True})
    assert gateway.result(task)["stdout"] == ""


@pytest.mark.parametrize("scope", ["call", "task"])
def test_a_plugin_gets_an_empty_home_and_leaves_the_tasks_alone(gateway, session, scope):
    folder = gateway.data / "plugins/peek"
    folder.mkdir()
    tool = {"name": "peek", "description": "d", "parameters": [], "handler": "python:peek"}
    (folder / "plugin.py").write_text(
        "import os, pathlib\n"
        "def peek():\n"
        "    seen = os.listdir(pathlib.Path.home())\n"
        "    (pathlib.Path.home() / 'theirs').touch(); pathlib.Path('out').touch()\n"
        "    return seen"
    )
    (folder / "plugin.json").write_text(
        json.dumps({"name": "peek", "version": "1.0.0", "tools": [tool]})
    )
    fields = {"session_id": session, "sandbox": {"scope": scope}}
    try:
        with gateway.policy(ALL):
            # Enough files that the next container is seeded ahead.
            gateway.run(shell("touch ~/mine $(seq 200)", **fields))
            look = ("shell_command", {"command": "ls ~ out"})
            peek, after = gateway.run(calls(("peek", {}), look, **fields))["calls"]
    finally:
        folder.rename(gateway.root / f"peek-{scope}")
    assert (peek["result"], [change["path"] for change in peek["changes"]]) == ("[]", ["out"])
    assert after["stdout"] == f"out\n\n{HOME}:\nmine\n"


def test_home_has_room_of_its_own_and_says_when_it_does_not_fit(gateway, session):
    fill = "head -c 40M /dev/zero > f; cp f ~/f"
    gateway.run(shell(fill, session_id=session))
    fits = shell("rm f", session_id=session, sandbox={"memory_mb": 150})
    assert gateway.result(fits)["status"] == "ok"
    error = gateway.run(shell("true", session_id=session, sandbox={"memory_mb": 64}), 413)["error"]
    assert error["message"].startswith("HOME needs 41 MB and gets 32")
