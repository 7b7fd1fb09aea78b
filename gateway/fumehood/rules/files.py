"""The files that a snapshot is made from, by their paths within the data directory."""

import os
from collections.abc import Iterator

from ..datadir import DataDir
from ..policy import PolicyError
from ..policy.source import MAX_POLICY_BYTES

POLICY = "policy.cedar"

_MAX_PLUGIN_FILES = 1000
_MAX_PLUGIN_BYTES = 16 << 20

Stamps = dict[str, tuple[int, int, int, int]]


def stamp_files(datadir: DataDir) -> Stamps:
    """Cheap enough to do before each decision. The first number is when the file last changed."""
    stamps = {}
    try:
        for name in (POLICY, *plugin_files(datadir)):
            status = os.stat(f"{datadir.root}/{name}")
            stamps[name] = (status.st_ctime_ns, status.st_mtime_ns, status.st_ino, status.st_size)
    except OSError as error:
        raise PolicyError([f"{error.filename}: {error.strerror}"]) from None
    return stamps


def read_files(datadir: DataDir) -> dict[str, bytes]:
    sizes = {name: stamp[-1] for name, stamp in stamp_files(datadir).items()}
    check_policy_size(sizes[POLICY])
    if sum(sizes.values()) - sizes[POLICY] > _MAX_PLUGIN_BYTES:
        raise _too_much()
    try:
        return {name: (datadir.root / name).read_bytes() for name in sorted(sizes)}
    except OSError as error:
        raise PolicyError([f"{error.filename}: {error.strerror}"]) from None


def check_policy_size(size: int) -> None:
    if size > MAX_POLICY_BYTES:
        raise PolicyError([f"{POLICY}: it is larger than {MAX_POLICY_BYTES >> 20} MB"])


def plugin_files(datadir: DataDir) -> Iterator[str]:
    root, top = str(datadir.root), "plugins"
    folders, count = [top] if os.path.isdir(f"{root}/{top}") else [], 0
    while folders:
        folder = folders.pop()
        for entry in list(os.scandir(f"{root}/{folder}")):
            if entry.name.startswith(".") or entry.name == "__pycache__":
                continue
            if (count := count + 1) > _MAX_PLUGIN_FILES:
                raise _too_much()
            if entry.is_dir():
                folders.append(f"{folder}/{entry.name}")
            elif entry.is_file() and folder != top:
                yield f"{folder}/{entry.name}"


def _too_much() -> PolicyError:
    limit = f"{_MAX_PLUGIN_FILES} files and {_MAX_PLUGIN_BYTES >> 20} MB"
    return PolicyError([f"plugins: it may hold {limit}; put libraries in the image instead"])
