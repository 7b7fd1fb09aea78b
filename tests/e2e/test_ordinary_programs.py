"""Programs find what they would under `docker run`, and a failure names its cause."""

import pytest

from tests.harness.gateway import calls, python, shell

SCRIPT = "set -e\r\n\r\necho hi\r\n"


def test_the_default_image_has_what_programs_take_for_granted(gateway):
    code = """import ctypes, os, pwd, shutil, socket, zoneinfo
ctypes.CDLL("libstdc++.so.6")
print(*map(zoneinfo.ZoneInfo, ["Asia/Tokyo", "US/Eastern"]), socket.getprotobyname("tcp"))
print([name for name in "patch rg make ps jq".split() if not shutil.which(name)])
print(pwd.getpwuid(os.getuid()).pw_dir == os.environ["HOME"], pwd.getpwnam("root").pw_uid)
print(socket.gethostbyname("localhost"), socket.gethostbyname(socket.gethostname()))
os.system("TZ=Asia/Tokyo date -d @0 +%H:%M")"""
    expected = "Asia/Tokyo US/Eastern 6\n[]\nTrue 0\n127.0.0.1 127.0.0.1\n09:00\n"
    assert gateway.result(python(code))["stdout"] == expected


@pytest.mark.parametrize(
    ("first_line", "call"),
    [
        ("#!/bin/sh", ("run_command", {"argv": ["my tools/job.sh"]})),
        ("#!/usr/bin/env python3", ("run_command", {"argv": ["my tools/job.sh"]})),
        ("# no interpreter", ("run_command", {"argv": ["sh", "my tools/job.sh"]})),
        ("#!/usr/bin/env bash", ("shell_command", {"command": "cd tools && ./job.sh"})),
        ("#!/bin/sh", ("run_command", {"argv": ["make"]})),
        ("#!/bin/sh", ("python", {"code": "import subprocess; subprocess.run('tools/job.sh')"})),
    ],
    ids=["direct", "python", "by sh", "after cd", "by make", "by subprocess"],
)
def test_a_script_with_crlf_is_named_as_the_cause(gateway, first_line, call):
    files = dict.fromkeys(["my tools/job.sh", "tools/job.sh"], f"{first_line}\r\n{SCRIPT}")
    files["Makefile"] = "all:\n\t@tools/job.sh\n"
    task = calls(("shell_command", {"command": "chmod +x */job.sh"}), call, files=files)
    assert "tools/job.sh has Windows line ends (CRLF)" in gateway.result(task)["result"]


@pytest.mark.parametrize(
    ("text", "command", "words"),
    [
        ("\ufeff#!/bin/sh\n", ["./job"], "job begins with a byte order mark"),
        ("#!/bin/absent -x\n", ["./job"], "./job: its interpreter '/bin/absent' is not in this"),
        ("", ["./absent"], "./absent: command not found"),
        ("", ["bash", "-c", "true\r\ntrue\r\n"], "the command has Windows line ends"),
    ],
)
def test_so_are_its_relatives(gateway, text, command, words):
    prepare = ("shell_command", {"command": "chmod +x job"})
    task = calls(prepare, ("run_command", {"argv": command}), files={"job": text})
    assert words in gateway.result(task)["result"]


def test_a_file_with_crlf_is_not_blamed_for_another_failure(gateway):
    files = {"a.py": "#!/usr/bin/env python3\r\nopen('absent')\r\n", "b.sh": SCRIPT}
    assert gateway.result(shell("grep x b.sh; python3 a.py", files=files))["reason"] is None


def test_output_that_is_not_utf8_is_said_to_be(gateway):
    latin, sound = gateway.run(shell(r"printf 'caf\351'", r"printf '\357\277\275'"))["calls"]
    assert (latin["not_utf8"], "stdout is not UTF-8" in latin["result"]) == (["stdout"], True)
    assert ("not_utf8" in sound, sound["result"]) == (False, "\ufffd")
