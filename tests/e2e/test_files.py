"""The file tools, and what a workspace keeps from call to call."""

from hashlib import sha256

import pytest

from tests.harness.gateway import calls, python, shell

NOTES = """permit (principal, action == Action::"shell_command", resource);
permit (principal, action in [Action::"file_read", Action::"file_write"], resource)
when { context.args.path like "notes/*" };"""


def test_write_list_and_read(gateway):
    body = gateway.run(
        calls(
            ("file_write", {"path": "d/季度 报告.txt", "content": "猫\r\n"}),
            ("file_write", {"path": "d/e/two\nlines", "content": ""}),
            ("file_list", {"path": "/workspace/d"}),
            ("file_list", {"path": "d/e"}),
            ("file_list", {}),
            ("file_read", {"path": "d/季度 报告.txt"}),
        )
    )
    results = [call["result"] for call in body["calls"][2:]]
    assert results == ["e/\n季度 报告.txt\n", "'two\\nlines'\n", "d/\n", "猫\r\n"]
    change = {"path": "d/季度 报告.txt", "change": "added", "kind": "file", "size": 5}
    change["sha256"] = sha256("猫\r\n".encode()).hexdigest()
    assert body["calls"][0]["changes"][1] == change
    assert gateway.records("call.finished", task_id=body["task_id"])[0]["changes"][1] == change


@pytest.mark.parametrize(
    ("tool", "path", "message"),
    [
        ("file_read", "absent", "No such file"),
        ("file_read", "d", "not a regular file"),
        ("file_list", "d/f", "Not a directory"),
    ],
)
def test_a_file_tools_failure_is_a_plain_result(gateway, tool, path, message):
    result = gateway.result(calls((tool, {"path": path}), files={"d/f": ""}))
    assert result["status"] == "error"
    assert result["stderr"].startswith(f"{path}: {message}")


@pytest.mark.parametrize("tool", ["file_read", "file_write"])
@pytest.mark.parametrize(
    ("path", "status", "outcome"),
    [
        ("./notes/a", 200, "ok"),
        ("/workspace/notes/a", 200, "ok"),
        ("notes-old/a", 403, "denied"),
        ("notes/../b", 403, "denied"),
        ("notes/link", 200, "error"),
        ("notes/up/b", 200, "error"),
        ("notes/../../etc/passwd", 422, "error"),
    ],
)
def test_a_path_rule_cannot_be_got_round(gateway, tool, path, status, outcome):
    prepare = ("shell_command", {"command": "ln -s ../b notes/link; ln -s .. notes/up"})
    arguments = {"path": path} | ({"content": "new"} if tool == "file_write" else {})
    with gateway.policy(NOTES):
        task = calls(prepare, (tool, arguments), files={"notes/a": "a", "b": "private"})
        result = gateway.result(task, status)
    assert result["status"] == outcome
    assert "private" not in result["stdout"]
    assert "b" not in [change["path"] for change in result["changes"]]


def test_modes_times_folders_links_and_large_files_carry_over(gateway):
    make = """printf '#!/bin/sh\\necho ran' > script; chmod 755 script; touch -d @1000 script
        echo x > private; chmod 600 private; mkdir empty; ln -s private link; ln -s /etc/passwd out
        head -c 50000000 /dev/urandom > binary; touch '季度 报告.txt'
        mkdir shut; echo y > shut/f; chmod 0 shut/f; chmod 500 shut"""
    look = "find . -mindepth 1 -printf '%p %y %m %l\\n' | sort; sha256sum binary; ./script"
    look += "; stat -c %Y script"
    first, second = gateway.run(shell(f"{make}; {look}", look, timeouts={"tool_ms": 60_000}))[
        "calls"
    ]
    assert first["stdout"] == second["stdout"]
    assert first["stdout"].endswith("ran\n1000\n")
    assert second["changes"] == []


def test_what_cannot_be_kept_is_listed_and_the_rest_survives(gateway):
    make = (
        "echo ok > kept; touch $'\\xff'; mkfifo pipe; truncate -s 1T sparse; truncate -s 1M holes"
    )
    first, second = gateway.run(shell(make, "ls"))["calls"]
    skipped = {change["path"] for change in first["changes"] if change["change"] == "skipped"}
    assert (first["status"], skipped) == ("ok", {"\\xff", "pipe", "sparse"})
    assert second["stdout"] == "holes\nkept\n"


@pytest.mark.parametrize(
    "edit",
    [
        "import mmap; f = open('d/f', 'r+b'); m = mmap.mmap(f.fileno(), 0); m[0]; m[:] = b'new'",
        "import os; s = os.stat('d/f'); open('d/f', 'w').write('new')\n"
        "os.utime('d/f', ns=(s.st_atime_ns, s.st_mtime_ns))",
        "import os; os.rename('d', 'x'); os.rename('e', 'd')",
    ],
    ids=["through mmap", "with its times put back", "by moving a folder"],
)
def test_a_quiet_change_is_not_missed(gateway, edit):
    # The pause lets the files' clock move on from when they were seeded.
    files = {"d/f": "old", "e/f": "new"} | {f"later/{n}": "x" * 5000 for n in range(1000)}
    task = calls(("python", {"code": edit}), ("file_read", {"path": "d/f"}), files=files)
    assert gateway.result(task)["stdout"] == "new"


def test_a_file_and_a_folder_can_trade_places(gateway):
    swap = "rm -r d f; echo 1 > d; mkdir f; echo 2 > f/g"
    assert (
        gateway.result(shell(swap, "cat d f/g", files={"d/a/b": "", "f": ""}))["stdout"] == "1\n2\n"
    )


def test_many_changes_keep_the_result_and_the_record_bounded(gateway):
    body = gateway.run(python("for n in range(5000): open(str(n), 'w')"))
    (record,) = gateway.records("call.finished", task_id=body["task_id"])
    assert body["calls"][0]["changes_total"] == record["changes_total"] == 5000
    assert len(record["changes"]) < len(body["calls"][0]["changes"]) < 5000


def test_a_read_only_workspace_keeps_no_write(gateway):
    task = shell("echo new > f; touch g", "ls; cat f", files={"f": "old"})
    first, second = gateway.run(task | {"sandbox": {"read_only_workspace": True}})["calls"]
    assert (first["changes"], second["stdout"]) == ([], "f\nold")


@pytest.mark.parametrize(
    "files", [{"../a": ""}, {"a": "", "a/b": ""}, {"a": "", "./a": ""}, {".": ""}]
)
def test_inline_files_must_make_a_tree(gateway, files):
    assert gateway.run(shell("true", files=files), 422)["calls"] == []
