# The text of this file is the container's command, given to `python3 -c`. It loads the runner from
# stdin. The end of the file is reached only by a worker that is to run a Python script.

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
    if not os.statvfs("/").f_flag & os.ST_RDONLY:
        return  # the proof refuses this container, and says why
    sys.path[:] = [
        entry
        for entry in sys.path
        if os.path.exists(entry) and os.statvfs(entry).f_flag & os.ST_RDONLY
    ]


def forget_runner() -> None:
    sys.path[:] = path
    for name in set(sys.modules) - modules:
        del sys.modules[name]


if sys.version_info < (3, 9):  # noqa: UP036
    sys.exit("its python3 is older than 3.9")
path, modules = sys.path[:], set(sys.modules)
keep_read_only_path()
runner = sys.modules["runner"] = type(sys)("runner")
script_source, sources = marshal.loads(read(int.from_bytes(read(4), "big")))  # noqa: S302
codes = []
for name, code in sources:
    if isinstance(code, str):
        code = compile(code, "<runner." + name + ">", "exec")
    codes.append((name, code))
    module = sys.modules["runner." + name] = type(sys)("runner." + name)
    module.__package__ = "runner"
    setattr(runner, name, module)
    exec(code, vars(module))  # noqa: S102
runner.actions.script_source = script_source

file, directory = runner.main.serve((script_source, codes), forget_runner)
if not directory:  # the script is ours, and may import nothing that tool code could have written
    keep_read_only_path()
with runner.script.Script(file, directory) as script:
    exec(script.compile(), script.become_main())  # noqa: S102
