"""What goes into a container, and what comes of it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

from .sources import runner_source
from .transfer import Skipped
from .workspace import Workspace

Action = Literal[
    "exec", "shell", "python", "plugin", "fetch", "file_read", "file_write", "file_list"
]
Status = Literal["ok", "error", "timeout", "out_of_memory"]

_LOADER = """import sys
sys.modules["tool"] = type(sys)("tool")
for name, source in {sources!r}:
    module = sys.modules["tool." + name] = type(sys)("tool." + name)
    module.__package__ = "tool"
    exec(compile(source, name + ".py", "exec"), vars(module))
module.main()
"""


@dataclass(frozen=True, slots=True)
class Work:
    """`runner/actions.py` says what each action does with its arguments."""

    action: Action
    arguments: object
    stdin: bytes = b""
    environment: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def plugin(
        cls, files: Mapping[str, bytes], module: str, function: str, arguments: object
    ) -> "Work":
        call = json.dumps({"module": module, "function": function, "arguments": arguments})
        return cls("plugin", (runner_source("plugin_host").encode(), dict(files)), call.encode())

    @classmethod
    def fetch(cls, request: Mapping[str, object]) -> "Work":
        script = _one_script("urls", "charsets", "inflating", "web_text", "fetch")
        return cls("fetch", (script, {}), json.dumps(request).encode())


@dataclass(frozen=True, slots=True)
class Outcome:
    status: Status
    workspace: Workspace
    exit_code: int | None = None
    reason: str | None = None
    skipped: list[Skipped] = field(default_factory=list)


@cache
def _one_script(*modules: str) -> bytes:
    """It runs the last module's `main`. None is imported from a folder that tool code can write."""
    return _LOADER.format(sources=[(name, runner_source(name)) for name in modules]).encode()
