"""The script that runs a plugin's handler.

The plugin's folder, and not the workspace, heads `sys.path`, and the container is new. So
nothing that a task wrote can stand in for a module.
"""

import importlib
import json
import os
import sys

call = json.load(sys.stdin)
sys.path.insert(0, os.path.join(os.path.dirname(__file__), "plugin"))
with open(os.dup(1), "w", encoding="utf-8", errors="backslashreplace") as result:
    os.dup2(2, 1)  # what the handler prints is not its result
    handler = getattr(importlib.import_module(call["module"]), call["function"])
    value = handler(**call["arguments"])
    if hasattr(value, "__await__"):
        value = importlib.import_module("asyncio").run(value)
    result.write(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
