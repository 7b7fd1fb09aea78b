"""Which of a folder's files git would take. Names are relative to the folder, and have slashes."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

from .git import Git, find_git
from .ignore_files import IgnoreFiles
from .patterns import Patterns
from .repository import Repository


class Listing:
    def __init__(self, root: Path, excluded: Patterns) -> None:
        self.found: dict[str, os.stat_result] = {}
        """A folder is here if it leads to something that is, or if it is empty on disk."""
        self.executables: set[str] = set()
        """According to git's index."""
        self._root, self._excluded, self._program = os.path.join(root, ""), excluded, find_git()
        self._is_wanted = {"": True}
        self._add_tree("", Repository.around(root))

    def _add_tree(self, prefix: str, repository: Repository | None) -> None:
        """The root, or a repository within it, which has its own rules."""
        folder = Path(self._root + prefix)
        if not repository:
            self._walk(prefix, None)
        elif not self._program:
            self._add_listed(prefix, repository.tracked(folder))
            self._walk(prefix, repository)
        else:
            git = Git(self._program, folder, repository)
            self._add_listed(prefix, git.files())
            if self._excluded.has_negation or git.ignores_folder():  # more is wanted than it lists
                self._walk(prefix, repository)
            else:
                self._add_empty_folders(prefix, git)

    def _add_listed(self, prefix: str, modes: dict[str, int]) -> None:
        for name, mode in modes.items():
            self._add(prefix + name)
            if mode & stat.S_IXUSR:
                self.executables.add(prefix + name)

    def _add_empty_folders(self, prefix: str, git: Git) -> None:
        """Git lists none, so it is asked about each level of the folders that it left out."""
        folders = [prefix]
        while folders:
            unlisted = []
            for folder in folders:
                for name, is_folder in self._entries(folder):
                    if is_folder and self._wants_folder(name) and not self._repository_at(name):
                        if name in self.found:
                            folders.append(f"{name}/")
                        else:
                            unlisted.append(name[len(prefix) :])
            ignored = git.ignored(unlisted) if unlisted else set()
            folders = [f"{prefix}{name}/" for name in unlisted if name not in ignored]

    def _walk(self, prefix: str, repository: Repository | None) -> None:
        """Reads the ignore files itself."""
        folders = [(prefix, IgnoreFiles.above(Path(self._root + prefix), repository))]
        for folder, outer in folders:
            rules = outer.entering(folder[len(prefix) :])
            for name, is_folder in self._entries(folder):
                is_left_out = self._excluded.ignores(name, is_folder)
                if is_left_out is None:
                    is_left_out = rules.ignores(name[len(prefix) :], is_folder)
                if is_left_out:
                    continue
                if is_folder and not self._repository_at(name):
                    folders.append((f"{name}/", rules))
                else:
                    self._add(name)

    def _entries(self, folder: str) -> Iterator[tuple[str, bool]]:
        """Each name, and whether it is a folder. A folder with none is added."""
        with os.scandir(self._root + folder) as entries:
            listed = [(entry.name, entry.is_dir(follow_symlinks=False)) for entry in entries]
        if not listed:
            self._add(folder.removesuffix("/"))
        return ((folder + name, is_folder) for name, is_folder in listed if name != ".git")

    def _add(self, name: str) -> None:
        if name in self.found or not (status := self._look_at(name)):
            return
        self.found[name], parent = status, name
        while (parent := parent.rpartition("/")[0]) and parent not in self.found:
            self.found[parent] = os.lstat(self._root + parent)
        if stat.S_ISDIR(status.st_mode) and (repository := self._repository_at(name)):
            self._add_tree(f"{name}/", repository)

    def _look_at(self, name: str) -> os.stat_result | None:
        """None if it is excluded. What git lists may also be gone, or now lie behind a link."""
        parent, _, last = name.rpartition("/")
        if last in ("", ".", "..", ".git") or not self._wants_folder(parent):
            return None
        try:
            status = os.lstat(self._root + name)
        except FileNotFoundError:
            return None
        return None if self._excluded.ignores(name, stat.S_ISDIR(status.st_mode)) else status

    def _wants_folder(self, name: str) -> bool:
        if name not in self._is_wanted:
            status = self._look_at(name)
            self._is_wanted[name] = bool(status and stat.S_ISDIR(status.st_mode))
        return self._is_wanted[name]

    def _repository_at(self, name: str) -> Repository | None:
        path = self._root + name
        return Repository.at(Path(path)) if os.path.lexists(f"{path}/.git") else None
