"""`file_read`, `file_write` and `file_list`.

The policy decided on a path's text. Were any part of the path a link, the tool would touch a file
that the policy never saw, so none is followed.
"""

from __future__ import annotations

import os
import stat

from . import wire


def read(path: str) -> None:
    _copy(_open_file(path, os.O_RDONLY), 1)


def write(path: str) -> None:
    file = _open_file(path, os.O_WRONLY | os.O_CREAT)
    os.ftruncate(file, 0)
    print(f"wrote {_copy(0, file)} bytes to {path}")


def list_directory(path: str) -> None:
    with os.scandir(_open(path, os.O_RDONLY | os.O_DIRECTORY)) as entries:
        lines = sorted(entry.name + "/" * entry.is_dir(follow_symlinks=False) for entry in entries)
    text = "".join(f"{line if line.isprintable() else ascii(line)}\n" for line in lines)
    print(text, end="")


def _open_file(path: str, flags: int) -> int:
    file = _open(path, flags)
    status = os.fstat(file)
    if not stat.S_ISREG(status.st_mode):
        raise OSError(0, "not a regular file")
    if status.st_nlink > 1:
        raise OSError(0, "it is a hard link, and the file tools follow no link")
    return file


def _open(path: str, flags: int) -> int:
    *folders, name = path.split("/")
    parent = os.open(wire.WORKSPACE, os.O_RDONLY)
    for folder in folders:
        if flags & os.O_CREAT and not os.access(folder, 0, dir_fd=parent, follow_symlinks=False):
            os.mkdir(folder, dir_fd=parent)
        parent = _step(parent, folder, os.O_RDONLY | os.O_DIRECTORY)
    return _step(parent, name, flags)


def _step(parent: int, name: str, flags: int) -> int:
    try:
        opened = os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o644, dir_fd=parent)
    except (FileNotFoundError, PermissionError):
        raise
    except OSError:
        if stat.S_ISLNK(os.lstat(name, dir_fd=parent).st_mode):
            raise OSError(0, f"{name} is a link, and the file tools follow no link") from None
        raise
    os.close(parent)
    return opened


def _copy(source: int, target: int) -> int:
    total = 0
    with open(target, "wb", closefd=False) as file:
        while chunk := os.read(source, wire.CHUNK_SIZE):
            total += file.write(chunk)
    return total
