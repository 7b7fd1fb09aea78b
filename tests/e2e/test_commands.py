"""Running a command."""

import base64
import json
import time

import pytest

from tests.harness.engines import IS_GVISOR
from tests.harness.gateway import calls, python, shell

FORKS = "import os, time\nwhile os.fork(): pass\ntime.sleep(600)"


def streamed(gateway, task):
    events = list(gateway.sdk.stream(**task))
    outputs = [event for event in events if event.type == "tool_output"]
    return outputs, next(event.data for event in events if event.type == "tool_result")


def test_bytes_that_are_not_utf8_are_a_normal_result(gateway):
    outputs, result = streamed(gateway, shell(r"printf 'a\377b'"))
    assert (result["status"], result["stdout"]) == ("ok", "a\ufffdb")
    assert base64.b64decode(outputs[0].data["base64"]) == b"a\xffb"
    assert gateway.cli("run", "--", "printf", r"a\377b\347").stdout == b"a\xffb\xe7"


def test_a_character_written_in_pieces_arrives_whole(gateway):
    code = "import os, time\nfor byte in '猫'.encode(): os.write(1, bytes([byte])); time.sleep(.05)"
    outputs, result = streamed(gateway, python(code))
    assert [event.data["text"] for event in outputs] == ["猫"] == [result["stdout"]]


def test_the_joined_stream_equals_the_result(gateway):
    text = "\n\na\u2028b\u0085\r\n\ndata: x\n\nlast"
    task = python(f"print({text!r}, end='')")
    assert "".join(event.data["text"] for event in streamed(gateway, task)[0]) == text
    assert gateway.result(task)["stdout"] == text
    lines = gateway.http.post("/stream", json=task).text.splitlines()
    assert all(json.loads(line[6:]) for line in lines if line.startswith("data: "))


def test_output_is_live(gateway):
    events = gateway.sdk.stream(**shell("echo early; sleep 600", timeouts={"tool_ms": 170_000}))
    assert next(event for event in events if event.type == "tool_output").output == b"early\n"
    events.close()


def test_a_gigabyte_keeps_its_ends_in_flat_memory(start_gateway):
    gateway = start_gateway()
    before = gateway.memory_mb()
    command = "echo head; yes 猫 | head -c 1000000000; echo tail; exit 3"
    result = gateway.result(shell(command, timeouts={"tool_ms": 170_000}))
    assert (result["truncated"], result["exit_code"]) == (True, 3)
    assert result["stdout"].startswith("head\n猫")
    assert result["stdout"].endswith("猫\ntail\n")
    assert "\ufffd" not in result["stdout"]
    assert gateway.records("call.finished")[0]["stdout"]["bytes"] == 1_000_000_010
    assert gateway.peak_memory_mb() - before < 50


def test_a_background_process_does_not_hold_the_call(gateway):
    result = gateway.result(shell("sleep 600 & setsid sleep 600 & echo done"))
    assert (result["status"], result["stdout"]) == ("ok", "done\n")


def test_an_overrun_ends_with_its_text_and_its_files(gateway):
    code = """
import os, signal, subprocess, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
child = subprocess.Popen(["sleep", "600"])
open("partial", "w").write("x")
print("child exists:", os.path.exists(f"/proc/{child.pid}"), end="")
time.sleep(600)
"""
    body = gateway.run(python(code, timeouts={"tool_ms": 2000}))
    result = body["calls"][0]
    assert (body["status"], result["status"]) == ("failed", "timeout")
    assert result["stdout"] == "child exists: True"
    assert [change["path"] for change in result["changes"]] == ["partial"]
    container = gateway.records("call.finished", task_id=body["task_id"])[0]["container"]
    gateway.wait_until_gone(container)


@pytest.mark.parametrize(
    ("command", "status", "exit_code"),
    [
        ("exec python3 -c \"b'x' * 10**9\"", "out_of_memory", 137),
        ("python3 -c \"b'x' * 10**9\"; true", "out_of_memory", 137 if IS_GVISOR else 0),
        ("for f in /tmp/a ~/b /dev/shm/c; do yes > $f; done", "out_of_memory", 137),
        ("exit 137", "error", 137),
        ("kill -9 $$", "error", 137),
    ],
)
def test_out_of_memory_is_told_from_exit_137(gateway, command, status, exit_code):
    result = gateway.result(shell(command, sandbox={"memory_mb": 64}))
    assert (result["status"], result["exit_code"]) == (status, exit_code)
    assert ("64 MB" in (result["reason"] or "")) == (status == "out_of_memory")


@pytest.mark.parametrize(
    ("argv", "stdin", "stdout"),
    [
        (["cat"], "", ""),
        (["wc", "-c"], "line\n" * 4_000_000, "20000000\n"),
        (["head", "-1"], "line\n" * 4_000_000, "line\n"),
        (["cat", "/dev/stdin"], "\x10\x11\x00\x04", "\x10\x11\x00\x04"),
    ],
    ids=["none", "all read", "little read", "control keys"],
)
def test_stdin_never_blocks(gateway, argv, stdin, stdout):
    result = gateway.result(calls(("run_command", {"argv": argv, "stdin": stdin})))
    assert (result["status"], result["stdout"]) == ("ok", stdout)


def test_home_a_venv_a_wheel_and_a_new_script_all_work(gateway):
    files = {
        "w/tiny.py": "VALUE = 7",
        "w/tiny-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n",
        "w/tiny-1.dist-info/WHEEL": "Wheel-Version: 1.0\nTag: py3-none-any\n",
        "w/tiny-1.dist-info/RECORD": "",
    }
    install = """set -e; echo x > ~/.rc; git init -q; curl --version > /dev/stderr
        (cd w && python3 -m zipfile -c ../tiny-1-py3-none-any.whl *)
        python3 -m venv .venv; .venv/bin/pip -q install --no-index tiny-1-py3-none-any.whl
        printf '#!/bin/sh\\necho ran' > /tmp/s; chmod +x /tmp/s; /tmp/s"""
    use = ".venv/bin/python -c 'import tiny; print(tiny.VALUE)'"
    body = gateway.run(shell(install, use, files=files, timeouts={"tool_ms": 120_000}))
    assert [call["stdout"] for call in body["calls"]] == ["ran\n", "7\n"]


def test_thread_counts_follow_the_cpu_limit(gateway):
    task = shell("echo $OMP_NUM_THREADS $OPENBLAS_NUM_THREADS", sandbox={"cpus": 1.5})
    assert gateway.result(task)["stdout"] == "2 2\n"


def test_localhost_resolves_and_serves(gateway):
    code = """
import socket
server = socket.create_server(("127.0.0.1", 8000))
socket.create_connection(("localhost", 8000))
print(socket.gethostbyname(socket.gethostname())[:4])
"""
    assert gateway.result(python(code))["stdout"] == "127.\n"


@pytest.mark.parametrize(
    ("task", "limit"),
    [
        (
            python(FORKS, sandbox={"memory_mb": 4096}, timeouts={"tool_ms": 170_000}),
            "512 processes",
        ),
        (
            shell("yes > big; true", sandbox={"memory_mb": 64}),
            "/workspace is full: its limit is 32",
        ),
    ],
)
def test_a_call_that_hits_a_limit_fails_and_names_it(gateway, task, limit):
    result = gateway.result(task)
    assert result["status"] == "error"
    assert limit in result["reason"]
    assert gateway.result(shell("echo fine"))["status"] == "ok"


@pytest.mark.parametrize(("program", "code"), [("no-such-program", 127), ("/etc/passwd", 126)])
def test_a_program_that_cannot_start_says_so(gateway, program, code):
    result = gateway.result(calls(("run_command", {"argv": [program]})))
    assert result["exit_code"] == code
    assert result["stderr"].startswith(f"{program}: ")


def test_arguments_reach_the_program_untouched(gateway):
    words = ["$HOME", "a b", "", "*", "'\"\n", "猫"]
    task = calls(("run_command", {"argv": ["printf", "%s|", *words]}))
    assert gateway.result(task)["stdout"] == "|".join([*words, ""])


def test_a_long_command_and_a_closed_pipe_behave_as_in_a_shell(gateway):
    command = f"wc -c <<END\n{'x' * 300_000}\nEND\nyes | head -1"
    result = gateway.result(shell(command))
    assert (result["stdout"], result["stderr"]) == ("300001\ny\n", "")


def test_the_tasks_deadline_names_its_stage(gateway):
    began = time.monotonic()
    body = gateway.run(shell("touch f; sleep 600", timeouts={"total_ms": 1000}), 504)
    assert time.monotonic() - began >= 0.99
    assert (body["error"]["code"], body["error"]["stage"]) == ("timeout", "total")
    assert (body["calls"][0]["status"], body["calls"][0]["changes_total"]) == ("timeout", 1)
