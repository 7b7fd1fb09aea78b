"""Untrusted text on a real terminal."""

import json
import os
import pty
import subprocess
import tty
from contextlib import suppress

from tests.harness.gateway import FUMEHOOD, shell

CLIPBOARD = b"\x1b]52;c;aGk=\a"
PRINT_CLIPBOARD = r"printf '\033]52;c;aGk=\007'"


def on_terminal(gateway, *words, env=None, **streams):
    """What the terminal is sent. Each stream that is not given goes to it."""
    screen, terminal = pty.openpty()
    tty.setraw(terminal)
    streams = {"stdin": subprocess.DEVNULL, "stdout": terminal, "stderr": terminal} | streams
    sent = b""
    with subprocess.Popen([FUMEHOOD, *words], env=gateway.env | (env or {}), **streams):
        os.close(terminal)
        with suppress(OSError):  # how Linux says that the other end is closed
            while data := os.read(screen, 65536):
                sent += data
    os.close(screen)
    return sent


def test_a_terminal_gets_colours_and_text_and_no_other_control(gateway):
    script = r"printf '\033[31m猫\033[0m\r\033[K\033[6n\2336n\302\2336n\033[8m'"
    sent = on_terminal(gateway, "run", "--setup", PRINT_CLIPBOARD, "sh", "-c", script)
    assert sent.decode() == "\x1b[31m猫\x1b[0m\r\x1b[K\ufffd6n\x1b[8m\x1b[0m"


def test_the_two_streams_cannot_make_a_sequence_between_them(gateway):
    script = r"printf '\033'; sleep 0.1; printf ']52;c;aGk=\007' >&2"
    assert on_terminal(gateway, "run", "sh", "-c", script) == CLIPBOARD[1:]


def test_a_letter_is_no_control_on_a_terminal_that_is_not_utf_8(gateway):
    sent = on_terminal(gateway, "run", "printf", "Û6n", env={"PYTHONIOENCODING": "latin-1"})
    assert sent == b"\xdb6n"


def test_a_stream_that_goes_to_a_file_stays_byte_for_byte(gateway, tmp_path):
    script = rf"both() {{ {PRINT_CLIPBOARD}; printf '\377'; }}; both; both >&2"
    for name in ("stdout", "stderr"):
        with (tmp_path / name).open("wb") as file:
            sent = on_terminal(gateway, "run", "sh", "-c", script, **{name: file})
        assert (sent.decode(), (tmp_path / name).read_bytes()) == ("\ufffd", CLIPBOARD + b"\xff")


def test_no_other_command_sends_a_control_from_a_task(gateway):
    text = f"{CLIPBOARD.decode()}\x9b6n\x05"
    command = f"echo '{text}' | tee '{text}'"
    task = gateway.run(shell(command, labels={text: text}))["task_id"]
    exports = [("export", "--format", format) for format in ("jsonl", "ocsf", "csv", "bundle")]
    for words in [
        ("run", "--json", "sh", "-c", command),
        ("audit", "show", task),
        ("audit", "show", task, "--json"),
        *(("audit", *words, "--task", task) for words in [("search",), *exports]),
    ]:
        sent = on_terminal(gateway, *words).decode()
        assert "aGk=" in sent, words
        assert not set(sent) & set("\x1b\a\x9b\x05"), words
        if "--json" in words:
            assert json.loads(sent)
