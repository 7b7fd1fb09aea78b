"""`file_read`, `file_write` and `file_list`.

The policy decided on a path's text. Were any part of the path a link, the tool would touch a file
that the policy never saw, so none is followed.
"""

from __future__ import annotations

import codecs
import os
import stat

from . import wire

_WIDE_ENCODINGS = {
    codecs.BOM_UTF32_LE: "UTF-32",  # first, because it begins with the mark of UTF-16
    codecs.BOM_UTF32_BE: "UTF-32",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
}


def read(path: str) -> None:
    file = _open_file(path, os.O_RDONLY)
    _require_text(file)
    os.lseek(file, 0, os.SEEK_SET)
    _copy(file, 1)


def write(path: str) -> None:
    file = _open_file(path, os.O_WRONLY | os.O_CREAT)
    os.ftruncate(file, 0)
    print(f"wrote {_copy(0, file)} bytes to {path}")


def list_directory(path: str) -> None:
    with os.scandir(_open(path, os.O_RDONLY | os.O_DIRECTORY)) as entries:
        lines = sorted(entry.name + "/" * entry.is_dir(follow_symlinks=False) for entry in entries)
    text = "".join(f"{line if line.isprintable() else ascii(line)}\n" for line in lines)
    print(text, end="")


def _require_text(file: int) -> None:
    """A caller that was handed replacement characters would write them back over the real ones."""
    start = os.pread(file, 4, 0)
    for mark, name in _WIDE_ENCODINGS.items():
        if start.startswith(mark):
            remedy = f"A command can convert it: iconv -f {name} -t UTF-8"
            raise OSError(0, f"it is {name}, and file_read reads just UTF-8. {remedy}")
    decoder, line = codecs.getincrementaldecoder("utf-8")(), 1
    while True:
        chunk = os.read(file, wire.CHUNK_SIZE)
        if b"\0" in chunk:
            remedy = "A command can show it: od -c"
            raise OSError(0, f"it has NUL bytes, so it is binary and not UTF-8 text. {remedy}")
        try:
            decoder.decode(chunk, not chunk)
        except UnicodeDecodeError as error:
            line += error.object.count(b"\n", 0, error.start)
            raise OSError(
                0,
                f"it is not UTF-8: line {line} has the byte 0x{error.object[error.start]:02X}. "
                "If it is text, a command can convert it from its encoding, for example: "
                "iconv -f WINDOWS-1252 -t UTF-8",
            ) from None
        if not chunk:
            return
        line += chunk.count(b"\n")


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
