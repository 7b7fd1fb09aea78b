"""Where the master key is looked for."""

import os
from dataclasses import dataclass
from pathlib import Path

from .errors import SecretsError
from .files import replace_file
from .master_key import MasterKey

KEY_VARIABLE = "FUMEHOOD_MASTER_KEY"
FILE_VARIABLE = "FUMEHOOD_MASTER_KEY_FILE"
KEYRING_ENTRY = ("fumehood", "master-key")


@dataclass(frozen=True)
class KeySources:
    data_directory: Path
    config_directory: Path

    def find(self, key_id: str | None) -> MasterKey | None:
        """The operator's key, or else the one made for the file that names `key_id`."""
        if KEY_VARIABLE in os.environ and FILE_VARIABLE in os.environ:
            raise SecretsError(f"both {KEY_VARIABLE} and {FILE_VARIABLE} are set; unset one")
        if KEY_VARIABLE in os.environ:
            return MasterKey.parse(os.environ[KEY_VARIABLE], KEY_VARIABLE)
        if FILE_VARIABLE in os.environ:
            return self._read(Path(os.environ[FILE_VARIABLE]))
        if key_id and self.path_for(key_id).exists():
            return self._read(self.path_for(key_id))
        return _from_keyring()

    def make(self) -> MasterKey:
        """Each made key has its own file, so making one can never overwrite another."""
        key = MasterKey.generate()
        path = self._outside_data(self.path_for(key.id))
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            replace_file(path, f"{key.export()}\n".encode())
        except OSError as error:
            raise SecretsError(
                f"a new master key cannot be saved in {path.parent}: {error.strerror}. Make one "
                f"with `openssl rand -base64 32`, and name its file in {FILE_VARIABLE}"
            ) from None
        return MasterKey(key.material, str(path))

    def is_made(self, key: MasterKey) -> bool:
        return key.source == str(self.path_for(key.id))

    def path_for(self, key_id: str) -> Path:
        return self.config_directory / f"master-{key_id}.key"

    def _read(self, path: Path) -> MasterKey:
        try:
            text = self._outside_data(path).read_text("utf-8-sig", errors="replace")
        except OSError as error:
            raise SecretsError(f"cannot read the master key {path}: {error.strerror}") from None
        return MasterKey.parse(text, str(path))

    def _outside_data(self, path: Path) -> Path:
        if path.resolve().is_relative_to(self.data_directory.resolve()):
            raise SecretsError(
                f"the master key {path} would lie in the data directory, beside the file that it "
                f"protects; keep it elsewhere and name it in {FILE_VARIABLE}"
            )
        return path


def _from_keyring() -> MasterKey | None:
    import keyring  # slow to import, and most starts have found their key by now
    from keyring.errors import KeyringError, NoKeyringError

    try:
        text = keyring.get_password(*KEYRING_ENTRY)
    except NoKeyringError:
        return None
    except KeyringError as error:
        raise SecretsError(
            f"the system keyring did not answer ({error}); unlock it, or set {FILE_VARIABLE}"
        ) from None
    return MasterKey.parse(text, "the system keyring") if text else None
