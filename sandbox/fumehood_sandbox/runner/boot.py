# The text of this file is the container's command, given to `python3 -c`. With no arguments it
# loads the runner from stdin. The end of the file is reached only by a process that is to run a
# Python script: one that the runner forked, or a new interpreter that was given the arguments.

import gc
import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType


def read(size: int) -> bytes:
    data = b""
    while len(data) < size:
        data += os.read(0, size - len(data)) or sys.exit()
    return data


def keep_read_only_path() -> None:
    """An image's PYTHONPATH may name a folder that tool code can write, or can make later."""
    if not os.statvfs("/").f_flag & os.ST_RDONLY:
        return  # the proof refuses this container, and says why
    sys.path[:] = [
        entry
        for entry in sys.path
        if os.path.exists(entry) and os.statvfs(entry).f_flag & os.ST_RDONLY
    ]


def run_runner() -> "list[str]":
    path, modules = sys.path[:], set(sys.modules)
    keep_read_only_path()
    package = sys.modules["runner"] = type(sys)("runner")
    codes = []
    for name, code in marshal.loads(read(int.from_bytes(read(4), "big"))):  # noqa: S302
        if isinstance(code, str):
            code = compile(code, f"<runner.{name}>", "exec")
        codes.append((name, code))
        module = sys.modules[f"runner.{name}"] = type(sys)(f"runner.{name}")
        module.__package__ = "runner"
        setattr(package, name, module)
        exec(code, vars(module))  # noqa: S102

    def forget() -> None:
        sys.path[:] = path
        for name in set(sys.modules) - modules:
            del sys.modules[name]

    return list(package.main.serve(codes, forget))


def become_main(script: str, directory: str) -> "dict[str, object]":
    """Leave the interpreter as `python SCRIPT` would, were the script in `directory`.

    With no directory the script is ours, and may import nothing that tool code could have written.
    """
    main = sys.modules["__main__"] = type(sys)("__main__")
    loader = sys.modules["_frozen_importlib_external"].SourceFileLoader("__main__", script)
    vars(main).update(__file__=script, __cached__=None, __loader__=loader, __annotations__={})
    vars(main).update(__builtins__=sys.modules["builtins"])
    sys.argv[:], sys.orig_argv = [script], [sys.executable, script]
    if not directory:
        keep_read_only_path()
    elif sys.path[0] == "":
        sys.path[0] = directory
    return vars(main)


# Compiled modules that do nothing when the interpreter ends.
INERT = {"_bisect", "_collections", "_csv", "_datetime", "_functools", "_heapq", "_json", "math"}
INERT |= {"_operator", "_random", "_sre", "_string", "_struct", "binascii", "errno", "itertools"}


def can_skip_shutdown(known: "set[str]") -> bool:
    """Shutting down takes longer than a short script. Is there nothing in it that would show?"""
    for name in set(sys.modules) - known - INERT:
        if name == "threading" or not str(getattr(sys.modules[name], "__file__", "")).endswith(
            ".py"
        ):
            return False
    made = gc.get_objects()  # since the runner froze its own
    if len(made) > 50_000 or sys.modules["_thread"]._count():
        return False
    references = sys.modules["_weakref"]
    weak = (references.ReferenceType, references.ProxyType, references.CallableProxyType)
    kinds = set(map(type, made))
    if any(
        hasattr(kind, "__del__") or (issubclass(kind, weak) and kind is not weak[0])
        for kind in kinds
    ):
        return False
    callbacks = {type(each.__callback__) for each in made if type(each) is weak[0]}
    return callbacks <= {type(None), type(len)}


def compiled(script: str) -> "CodeType":
    with open(script, "rb") as file:
        return compile(file.read(), script, "exec")


script, directory = sys.argv[1:] or run_runner()
for name in ("gc", "linecache"):  # from Python 3.13 on, `-c` imports the second
    sys.modules.pop(name, None)
known, streams = set(sys.modules), [sys.stdout, sys.stderr]
try:
    # No name here may hold the script's globals, or they would outlive the shutdown.
    exec(compiled(script), become_main(script, directory))  # noqa: S102
except BaseException as error:
    while error.__traceback__ and error.__traceback__.tb_frame.f_globals is globals():
        error.__traceback__ = error.__traceback__.tb_next  # hide our frames
    raise
if [getattr(sys, name, 0) for name in ("stdout", "stderr")] == [*streams] and can_skip_shutdown(
    known
):
    for stream in streams:
        if not stream.closed:
            stream.flush()
    os._exit(0)
