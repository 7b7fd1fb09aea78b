# The text of this file is the container's command, given to `python3 -c`. With no arguments it
# loads the runner from stdin. The end of the file is reached only by a process that is to run a
# Python script: one that the runner forked, or a new interpreter that was given the arguments.

import marshal
import os
import sys


def read(size: int) -> bytes:
    data = b""
    while len(data) < size:
        data += os.read(0, size - len(data)) or sys.exit()
    return data


def keep_read_only_path() -> None:
    """An image's PYTHONPATH may name a folder that tool code can write, or can make later."""
    sys.path[:] = [
        entry
        for entry in sys.path
        if os.path.exists(entry) and os.statvfs(entry).f_flag & os.ST_RDONLY
    ]


def run_runner() -> "list[str]":
    path, modules = sys.path[:], set(sys.modules)
    keep_read_only_path()
    package = sys.modules["runner"] = type(sys)("runner")
    compiled = []
    for name, code in marshal.loads(read(int.from_bytes(read(4), "big"))):  # noqa: S302
        if isinstance(code, str):
            code = compile(code, f"<runner.{name}>", "exec")
        compiled.append((name, code))
        module = sys.modules[f"runner.{name}"] = type(sys)(f"runner.{name}")
        module.__package__ = "runner"
        setattr(package, name, module)
        exec(code, vars(module))  # noqa: S102

    def forget() -> None:
        sys.path[:] = path
        for name in set(sys.modules) - modules:
            del sys.modules[name]

    return list(package.main.serve(compiled, forget))


def become_main(script: str, directory: str) -> "dict[str, object]":
    """Leave the interpreter as `python SCRIPT` would, were the script in `directory`.

    With no directory the script is ours, and may import nothing that tool code could have written.
    """
    main = sys.modules["__main__"] = type(sys)("__main__")
    loader = sys.modules["_frozen_importlib_external"].SourceFileLoader("__main__", script)
    vars(main).update(__file__=script, __cached__=None, __loader__=loader, __annotations__={})
    vars(main).update(__builtins__=sys.modules["builtins"])
    sys.argv[:], sys.orig_argv = [script], [sys.executable, script]
    sys.modules.pop("linecache", None)  # from Python 3.13 on, `-c` imports it
    if not directory:
        keep_read_only_path()
    elif sys.path[0] == "":
        sys.path[0] = directory
    return vars(main)


script, directory = sys.argv[1:] or run_runner()
with open(script, "rb") as file:
    source = file.read()
try:
    exec(compile(source, script, "exec"), become_main(script, directory))  # noqa: S102
except BaseException as error:
    error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next  # hide this frame
    raise
