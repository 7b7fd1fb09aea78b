"""Asks git about a folder. Nothing that a repository configures is run, and nothing is written."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

from .errors import FumehoodError
from .places import IS_WINDOWS
from .repository import Repository, read_setting

_NO_MONITOR = ("-c", "core.fsmonitor=")
_NO_FETCHING = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}  # as a partial clone would


def find_git() -> str | None:
    """Never in the current folder, where Windows looks first and an artifact may lie."""
    name = "git.exe" if IS_WINDOWS else "git"
    paths = (os.path.join(folder, name) for folder in os.get_exec_path() if os.path.isabs(folder))
    return next((path for path in paths if os.access(path, os.X_OK) and os.path.isfile(path)), None)


class Git:
    def __init__(self, program: str, folder: Path, repository: Repository) -> None:
        self._folder, self._prefix, top = folder, repository.prefix_of(folder), repository.top
        self._command = [program, *_NO_MONITOR, f"--work-tree={top}"]
        # Git refuses to discover another user's repository, as a CI container's checkout often is.
        # Whoever owns the folder chooses its files anyway, so their repository is named outright.
        if top == folder or (not IS_WINDOWS and top.stat().st_uid == folder.stat().st_uid):
            self._command.append(f"--git-dir={repository.git_dir}")

    def files(self) -> dict[str, int]:
        """What is tracked, with its mode, and what `git add` would add, with 0."""
        modes = {}
        for line in self._run("ls-files", "-zt", "--stage", "--others", "--exclude-standard"):
            if line.startswith("? "):
                modes[line[2:].removesuffix("/")] = 0
            else:
                modes[line.partition("\t")[2]] = int(line[2:8], 8)
        return modes

    def ignored(self, names: Iterable[str]) -> set[str]:
        given = "".join(f"./{name}\0" for name in names)  # or git takes `:name` for a pattern
        lines = self._run("check-ignore", "-z", "--no-index", "--stdin", stdin=given)
        return {line.removeprefix("./") for line in lines}

    def ignores_folder(self) -> bool:
        """It is named from its parent, because to git `./` is what the folder holds."""
        return bool(self._prefix and self.ignored([f"../{self._folder.name}"]))

    def _run(self, *words: str, stdin: str = "") -> list[str]:
        return _run([*self._command, *words], self._folder, stdin)


def users_ignore_file(folder: Path, repository: Repository | None) -> Path:
    home = Path(os.environ.get("HOME") or os.path.expanduser("~"))
    own = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", "git")
    if program := find_git():
        values = _run([program, "config", "-z", "--path", "core.excludesFile"], folder)
    else:
        files = [own / "config", home / ".gitconfig"]
        files += [repository.common_dir / "config"] if repository else []
        found = (read_setting(file, "core", "excludesfile") for file in files)
        values = [os.path.expanduser(value) for value in found if value is not None]
    return (repository.top if repository else folder) / values[-1] if values else own / "ignore"


def _run(command: list[str], folder: Path, stdin: str = "") -> list[str]:
    # A hook's GIT_DIR or GIT_INDEX_FILE describes the hook's repository, which may be another.
    env = {
        name: value
        for name, value in os.environ.items()
        if name.startswith("GIT_CONFIG_") or not name.startswith("GIT_")
    }
    done = subprocess.run(
        command, cwd=folder, env=env | _NO_FETCHING, input=os.fsencode(stdin), capture_output=True
    )
    found_nothing = done.returncode == 1 and "ls-files" not in command
    if done.returncode and not found_nothing:
        said = done.stderr.decode(errors="replace").strip()
        problem = f"git cannot say which files of {folder} to upload, so none was sent"
        raise FumehoodError("invalid_request", f"{problem}. It said: {said}")
    return os.fsdecode(done.stdout).split("\0")[:-1]
