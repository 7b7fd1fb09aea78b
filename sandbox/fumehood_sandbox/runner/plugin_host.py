"""The script that runs a plugin's handler.

The plugin's folder, and not the workspace, heads `sys.path`, and the container is new. So
nothing that a task wrote can stand in for a module.
"""

import importlib
import json
import os
import sys


def without_defaults(function: object) -> "list[str]":
    """Its parameters that have no default. `inspect` would take longer to import than a call."""
    while "__wrapped__" in getattr(function, "__dict__", ()):
        function = vars(function)["__wrapped__"]
    if not (code := getattr(function, "__code__", None)):
        return []
    names, count = code.co_varnames, code.co_argcount
    by_position = names[: count - len(getattr(function, "__defaults__", None) or ())]
    by_keyword = set(names[count : count + code.co_kwonlyargcount])
    return [*by_position, *by_keyword.difference(getattr(function, "__kwdefaults__", None) or ())]


call = json.load(sys.stdin)
sys.path.insert(0, os.path.join(os.path.dirname(__file__), "plugin"))
with open(os.dup(1), "w", encoding="utf-8", errors="backslashreplace") as result:
    os.dup2(2, 1)  # what the handler prints is not its result
    handler = getattr(importlib.import_module(call["module"]), call["function"])
    given, left_out = call["arguments"]["given"], call["arguments"]["left_out"]
    value = handler(**given, **dict.fromkeys(set(left_out) & set(without_defaults(handler))))
    if hasattr(value, "__await__"):
        value = importlib.import_module("asyncio").run(value)
    result.write(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
