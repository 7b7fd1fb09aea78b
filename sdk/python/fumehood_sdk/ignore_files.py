"""The ignore files that apply in a folder, in git's order of precedence."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from .git import users_ignore_file
from .patterns import Patterns
from .repository import Repository


@dataclass(frozen=True)
class IgnoreFiles:
    """Its methods take paths that are relative to `start`."""

    start: Path
    prefix: str = ""
    """The path of `start` in its repository."""
    nearest_first: tuple[Patterns, ...] = ()

    @classmethod
    def above(cls, start: Path, repository: Repository | None) -> Self:
        users = users_ignore_file(start, repository)
        alone = cls(start)._with(users, "")
        if not repository:
            return alone
        files = replace(alone, start=repository.top)._with(
            repository.common_dir / "info/exclude", ""
        )
        path = ""
        for part in start.relative_to(repository.top).parts:
            files = files.entering(path)
            if files.ignores(path + part, is_folder=True):
                return alone  # a folder that is named outright is wanted, though it is ignored
            path += f"{part}/"
        return replace(files, start=start, prefix=path)

    def entering(self, folder: str) -> Self:
        path = self.start / folder / ".gitignore"
        return self if os.path.islink(path) else self._with(path, folder)  # git follows no link

    def ignores(self, path: str, is_folder: bool) -> bool:
        for patterns in self.nearest_first:
            if (verdict := patterns.ignores(self.prefix + path, is_folder)) is not None:
                return verdict
        return False

    def _with(self, path: Path, folder: str) -> Self:
        if not os.path.isfile(path):
            return self
        # Git ignores letter case where the file system does.
        ignore_case = os.path.exists(path.with_name(path.name.swapcase()))
        patterns = Patterns.parse(path.read_bytes(), self.prefix + folder, ignore_case)
        return replace(self, nearest_first=(patterns, *self.nearest_first))
