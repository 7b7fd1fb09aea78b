"""Runs a file as `python3 FILE` would, in a worker or, given to `-c`, in a new interpreter."""

import gc
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType

# Compiled modules that do nothing when the interpreter ends.
_INERT = {"_bisect", "_collections", "_csv", "_datetime", "_functools", "_heapq", "_json", "math"}
_INERT |= {"_operator", "_random", "_sre", "_string", "_struct", "binascii", "errno", "itertools"}


class Script:
    """The caller does the `exec` itself, so that there is just one frame above the script's.

    No name may hold the script's globals, or they would outlive the shutdown.
    """

    def __init__(self, path: str, directory: str) -> None:
        """The script imports as if it were in `directory`, if there is one."""
        self._path = path
        self._directory = directory
        for name in ("gc", "linecache"):  # from Python 3.13 on, `-c` imports the second
            sys.modules.pop(name, None)
        self._known = set(sys.modules)
        self._streams = [sys.stdout, sys.stderr]

    def compile(self) -> "CodeType":
        with open(self._path, "rb") as file:
            return compile(file.read(), self._path, "exec")

    def become_main(self) -> "dict[str, object]":
        path = self._path
        main = sys.modules["__main__"] = type(sys)("__main__")
        loader = sys.modules["_frozen_importlib_external"].SourceFileLoader("__main__", path)
        vars(main).update(__file__=path, __cached__=None, __loader__=loader, __annotations__={})
        vars(main).update(__builtins__=sys.modules["builtins"])
        sys.argv[:], sys.orig_argv = [path], [sys.executable, path]
        if self._directory and sys.path[0] == "":
            sys.path[0] = self._directory
        return vars(main)

    def __enter__(self) -> "Script":
        return self

    def __exit__(self, kind: object, error: "BaseException | None", _: object) -> None:
        if error is not None:
            frames = error.__traceback__
            while frames and frames.tb_frame.f_code.co_filename != self._path:
                frames = frames.tb_next  # hide ours
            error.__traceback__ = frames
        elif self._can_skip_shutdown():
            for stream in self._streams:
                if not stream.closed:
                    stream.flush()
            os._exit(0)

    def _can_skip_shutdown(self) -> bool:
        """Shutting down takes longer than a short script. Is there nothing in it to show?"""
        if [getattr(sys, name, 0) for name in ("stdout", "stderr")] != [*self._streams]:
            return False
        for name in set(sys.modules) - self._known - _INERT:
            is_python = str(getattr(sys.modules[name], "__file__", "")).endswith(".py")
            if name == "threading" or not is_python:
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


if __name__ == "__main__":
    with Script(*sys.argv[1:]) as script:
        exec(script.compile(), script.become_main())  # noqa: S102
