"""What a worker does with a call. Each action ends the process, unless it names a script to run."""

from __future__ import annotations

import os
import sys

from . import file_tools, wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from typing import Any, NoReturn
else:
    import _signal as signal

_MAX_ARGUMENT = 100_000  # the kernel refuses one of 128 KiB
_FILE_TOOLS = {
    "file_read": file_tools.read,
    "file_write": file_tools.write,
    "file_list": file_tools.list_directory,
}
_READ_AT_START = ("PYTHON", "LD_", "LC_", "LANG", "TZ", "HOME", "MALLOC_", "GLIBC_", "OPENSSL_")

script_source = ""  # the text of `script.py`, which `boot.py` puts here


def perform(
    action: str,
    arguments: Any,
    environment: dict[str, str],
    additions: dict[str, str],
    files: dict[str, bytes],
) -> tuple[str, str]:
    _prepare(environment, additions, files)
    if action == "exec":
        _exec(arguments)
    if action == "shell":
        _shell(arguments)
    if action in ("python", "plugin") and sys.executable.startswith(wire.LENT_PYTHON):
        tool = "the python tool" if action == "python" else "a plugin's tool"
        _cannot_serve(tool, "a working python3, 3.9 or later, on its PATH")
    if action == "python":
        script = _save("script.py", arguments)
        if _needs_new_interpreter(environment):
            _exec([sys.executable, "-c", script_source, script, wire.WORKSPACE])
        return script, wire.WORKSPACE
    if action in ("plugin", "fetch"):
        host, code = arguments
        for name, content in code.items():
            _save(f"plugin/{name}", content)
        return _save("host.py", host), ""
    try:
        _FILE_TOOLS[action](arguments)
    except OSError as error:
        _fail(1, f"{arguments}: {error.strerror}")
    os._exit(0)


def _prepare(
    environment: dict[str, str], additions: dict[str, str], files: dict[str, bytes]
) -> None:
    os.environ.update(environment)
    for name, words in additions.items():
        os.environ[name] = f"{os.environ.get(name, '')} {words}".lstrip()
    for name, content in files.items():
        _save(name, content)


def _needs_new_interpreter(environment: dict[str, str]) -> bool:
    """Whether anything has changed that an interpreter looks at only as it starts."""
    has_user_packages = os.path.exists(wire.HOME + "/.local/lib")
    return has_user_packages or any(name.startswith(_READ_AT_START) for name in environment)


def _shell(command: str) -> NoReturn:
    shell = "/bin/bash" if os.path.exists("/bin/bash") else "/bin/sh"
    if not os.path.exists(shell):
        _cannot_serve("shell_command", "/bin/bash or /bin/sh")
    if len(command.encode()) > _MAX_ARGUMENT:
        _exec([shell, _save("script.sh", command.encode())])
    _exec([shell, "-c", "--", command])


def _exec(argv: list[str]) -> NoReturn:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvp(argv[0], argv)  # noqa: S606
    except FileNotFoundError:
        _fail(127, f"{argv[0]}: {_what_is_missing(argv[0])}")
    except OSError as error:
        _fail(126, f"{argv[0]}: {error.strerror}")


def _what_is_missing(program: str) -> str:
    """The kernel gives the same error when a program exists and its interpreter does not."""
    folders = [""] if "/" in program else os.get_exec_path()
    paths = [os.path.join(folder, program) for folder in folders]
    if not any(map(os.path.isfile, paths)):
        return "command not found"
    try:
        with open(next(filter(os.path.isfile, paths)), "rb") as file:
            line = file.readline(256)
    except OSError:
        line = b""
    if line.startswith(b"#!"):
        interpreter = os.fsdecode(line[2:].strip(b" \t\n").partition(b" ")[0])
        return f"its interpreter {interpreter!r} is not in this image"
    return "its loader is not in this image; it may be built for another C library"


def _save(name: str, content: bytes) -> str:
    path = f"{wire.SCRIPTS}/{name}"
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as file:
            file.write(content)
    except OSError as error:
        _fail(1, f"{path}: {error.strerror}")
    return path


def _cannot_serve(tool: str, need: str) -> NoReturn:
    remedy = "Use run_command, or another sandbox.image"
    _fail(127, f"this image cannot serve {tool}, which needs {need}. {remedy}")


def _fail(code: int, message: str) -> NoReturn:
    print(message, file=sys.stderr)
    os._exit(code)
