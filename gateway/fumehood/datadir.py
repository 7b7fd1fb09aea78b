"""The data directory: where it is, what it holds, and who has it."""

import fcntl
import os
from pathlib import Path
from typing import BinaryIO

import platformdirs

from .errors import StartError


def config_directory() -> Path:
    return platformdirs.user_config_path("fumehood")


class DataDir:
    def __init__(self, root: Path | None = None) -> None:
        if root is None:
            root = platformdirs.user_data_path("fumehood")
            if root == config_directory():  # as on macOS, and master keys are kept there
                root /= "data"
        self.root = root = root.expanduser().absolute()
        self.settings = root / "fumehood.toml"
        self.policy = root / "policy.cedar"
        self.secrets = root / "secrets.enc"
        self.plugins = root / "plugins"
        self.audit = root / "audit"
        self.store = root / "store"
        self.earlier_logs = root / "earlier-logs"
        self.index = root / "audit-index.sqlite"
        self.cursors = root / "forwarded"
        self.socket = root / "gateway.sock"
        self.address = root / "gateway.json"
        self.on_demand_log = root / "on-demand.log"
        self.gateway_lock = root / "gateway.lock"
        self.commands_lock = root / "commands.lock"

    def earlier_log(self, name: str) -> Path:
        """Where a backup files the log whose key has this name."""
        return self.earlier_logs / name.rpartition("/")[2]

    def create(self) -> None:
        """Refuses a folder that is in use for something else, since this makes it private."""
        ours = {path.name for path in vars(self).values()} | {"lost+found"}
        try:
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            names = {name for name in os.listdir(self.root) if not name.startswith(".")}
            if not names <= ours and names.isdisjoint({self.settings.name, self.secrets.name}):
                raise StartError(f"{self.root} holds other files; give an empty or a new directory")
            if self.root.stat().st_mode & 0o077:
                self.root.chmod(0o700)
        except OSError as error:
            raise StartError(f"cannot use {self.root} for data: {error.strerror}") from None


def lock(path: Path, mode: int) -> BinaryIO:
    """Returns the open file that holds the lock."""
    file = open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "rb")  # noqa: SIM115
    try:
        fcntl.flock(file, mode)
    except BaseException:
        file.close()
        raise
    return file


def try_lock(path: Path, mode: int = fcntl.LOCK_EX) -> BinaryIO | None:
    try:
        return lock(path, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return None
