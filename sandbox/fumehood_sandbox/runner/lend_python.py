"""Copies this Python, with what the runner needs of it, for images that have none.

It runs in the helper image. The copy brings its own loader and C library, so it asks nothing of the
image that it is mounted in.
"""

import contextlib
import encodings
import importlib
import os
import pkgutil
import re
import shutil
import subprocess
import sys
import tempfile

# What the runner and `fetch.py` import, at once or on need.
_MODULES = (
    *("__future__", "_ctypes", "_socket", "hashlib", "json", "resource", "select", "traceback"),
    *("html.parser", "http.client", "zlib"),
)


def lend_python(target: str) -> None:
    """`target` appears whole or not at all, even if several copies are made at once."""
    if os.path.exists(target):
        return
    draft = tempfile.mkdtemp(dir=os.path.dirname(target))
    for source, name in _parts().items():
        os.makedirs(os.path.dirname(f"{draft}/{name}"), exist_ok=True)
        shutil.copy2(source, f"{draft}/{name}")
    os.chmod(draft, 0o755)  # noqa: S103
    try:
        os.rename(draft, target)
    except OSError:
        shutil.rmtree(draft)
        if not os.path.exists(target):
            raise


def _parts() -> "dict[str, str]":
    """Each file, and its place in the copy."""
    for name in _MODULES:
        importlib.import_module(name)
    for codec in pkgutil.iter_modules(encodings.__path__):
        with contextlib.suppress(ImportError):  # a few exist on Windows alone
            importlib.import_module(f"encodings.{codec.name}")
    files = {
        getattr(module, attribute, None) or ""
        for module in sys.modules.values()
        for attribute in ("__file__", "__cached__")
    }
    parts = {
        file: os.path.relpath(file, sys.base_prefix)
        for file in files
        if file.startswith(sys.base_prefix) and os.path.exists(file)
    }
    programs = [sys.executable, *(file for file in parts if file.endswith(".so"))]
    linked = subprocess.check_output(["ldd", *programs], text=True)
    for path in re.findall(r"(/\S+) \(0x", linked):
        name = os.path.basename(path)
        parts[path] = "loader" if name.startswith("ld-") else f"lib/{name}"
    return parts | {sys.executable: "bin/python3"}


if __name__ == "__main__":
    lend_python(sys.argv[-1])
