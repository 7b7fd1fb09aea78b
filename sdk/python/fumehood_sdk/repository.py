"""Finds a folder's git repository, and reads the little of it that is needed without git."""

import os
import re
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Self

from .errors import FumehoodError


@dataclass(frozen=True)
class Repository:
    top: Path
    git_dir: Path

    @classmethod
    def at(cls, folder: Path) -> Self | None:
        """In a submodule or a linked worktree, `.git` is a file that names the real one."""
        git_dir = folder / ".git"
        if os.path.isfile(git_dir):
            git_dir = folder / _read(git_dir).removeprefix("gitdir: ").strip()
        return cls(folder, git_dir) if os.path.isfile(git_dir / "HEAD") else None

    @classmethod
    def around(cls, folder: Path) -> Self | None:
        for above in (folder, *folder.parents):
            if above.name == ".git":
                break
            if found := cls.at(above):
                return found
            if os.path.isfile(above / ".git"):
                return cls(above, above / ".git")  # it is broken, which `tracked` and git report
        return None

    @property
    def common_dir(self) -> Path:
        return self.git_dir / _read(self.git_dir / "commondir").strip()

    def setting(self, section: str, name: str) -> str | None:
        return read_setting(self.common_dir / "config", section, name)

    def prefix_of(self, folder: Path) -> str:
        return "".join(f"{part}/" for part in folder.relative_to(self.top).parts)

    def tracked(self, folder: Path) -> dict[str, int]:
        """What the index holds of a folder, with the modes."""
        index = self.git_dir / "index"
        try:
            if not self.git_dir.is_dir() or any(self.git_dir.glob("sharedindex.*")):
                raise ValueError
            hash_size = 32 if self.setting("extensions", "objectformat") == "sha256" else 20
            modes = _parse_index(index.read_bytes(), hash_size) if index.exists() else {}
        except (ValueError, IndexError):
            problem = f"the index of the repository at {self.top} cannot be read without git"
            raise FumehoodError("invalid_request", f"{problem}; install git") from None
        prefix = self.prefix_of(folder)
        return {name[len(prefix) :]: modes[name] for name in modes if name.startswith(prefix)}


class Sources:
    """Names a folder, or a file in it, so that the gateway knows it again at its next upload.

    A CI job's checkout has a new path each time, and its remote's URL holds a new token.
    """

    def __init__(self, folder: Path) -> None:
        repository = Repository.around(folder)
        if repository and (url := repository.setting('remote "origin"', "url")):
            url = re.sub(r"^(\w[\w+.-]*://)?[^/]*@", r"\1", url)
            url = re.sub(r"(\.git)?/*(\?.*)?$", "", url, count=1)
            self._parts = (url, *folder.relative_to(repository.top).parts)
        else:
            self._parts = (str(folder),)
        self.of_folder = self.of_file()

    def of_file(self, *name: str) -> str:
        return sha256(os.fsencode("\0".join((*self._parts, *name)))).hexdigest()[:16]


def read_setting(path: Path, section: str, name: str) -> str | None:
    """The last value in one of git's config files. Files that it includes are not read."""
    value, is_within = None, False
    for line in _read(path).split("\n"):
        key, _, text = line.strip().partition("=")
        if key.startswith("["):
            is_within = key.lower().startswith(f"[{section}]")
        elif is_within and key.strip().lower() == name:
            text = re.findall(r'(?:"[^"]*"|[^"#;])*', text)[0]
            value = text.strip().replace('"', "").replace("\\\\", "\\")
    return value


def _read(path: Path) -> str:
    return path.read_text("utf-8-sig", "surrogateescape") if os.path.isfile(path) else ""


def _parse_index(data: bytes, hash_size: int) -> dict[str, int]:
    """The format is described in `man gitformat-index`."""
    version, count = int.from_bytes(data[4:8]), int.from_bytes(data[8:12])
    if data[:4] != b"DIRC" or version not in (2, 3, 4):
        raise ValueError
    modes, name, start = {}, b"", 12
    for _ in range(count):
        at = start + 40 + hash_size
        at += 4 if data[at] & 0x40 else 2  # the flags, which say whether more flags follow
        dropped = len(name)
        if version == 4:  # a name repeats the one before it, less this many bytes
            dropped = data[at] & 0x7F
            while data[at] & 0x80 and dropped < len(name):
                at += 1
                dropped = (dropped + 1) << 7 | data[at] & 0x7F
            at += 1
        end = data.index(0, at)
        name = name[: len(name) - dropped] + data[at:end]
        modes[os.fsdecode(name)] = int.from_bytes(data[start + 24 : start + 28])
        start = end + (1 if version == 4 else 8 - (end - start) % 8)
    return modes
