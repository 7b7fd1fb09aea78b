"""`secrets.enc`, open. A change reaches the disk before it reaches memory."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from . import envelope
from .errors import SecretsError
from .files import replace_file
from .master_key import MasterKey
from .secret import Secret
from .sources import FILE_VARIABLE, KEY_VARIABLE, KeySources


class Vault:
    """Holds users' `secrets` and, apart from them, the gateway's `internal` state.

    Names that come from a task or a setting are looked up in `secrets` alone, so none of them can
    reach an access key or the log's signing key. One process may have a vault open.
    """

    def __init__(self, path: Path, key: MasterKey, contents: Mapping[str, Any]) -> None:
        self.key = key
        self.secrets: Mapping[str, Secret] = {
            name: Secret(**fields | {"hosts": tuple(fields["hosts"])})
            for name, fields in contents["secrets"].items()
        }
        self.internal: Mapping[str, Any] = contents["internal"]
        self._path = path

    @classmethod
    def create(cls, path: Path, sources: KeySources) -> "Vault":
        if path.exists():
            raise SecretsError(f"{path} exists already")
        vault = cls(path, sources.find(None) or sources.make(), {"secrets": {}, "internal": {}})
        vault.rotate(vault.key)
        return vault

    @classmethod
    def open(cls, path: Path, sources: KeySources) -> "Vault":
        try:
            sealed = path.read_bytes()
            key_id = envelope.key_id(sealed)
            key = sources.find(key_id)
            if key is None:
                raise SecretsError(
                    f"its master key was not found. Set {KEY_VARIABLE} or {FILE_VARIABLE}, "
                    f"or put the key back at {sources.path_for(key_id)}"
                )
            return cls(path, key, json.loads(envelope.unseal(sealed, key)))
        except (OSError, SecretsError) as error:
            raise SecretsError(f"cannot open {path}: {error}") from None

    def set(self, name: str, secret: Secret) -> None:
        self._save(self.key, {**self.secrets, name: secret}, self.internal)

    def remove(self, name: str) -> None:
        kept = {other: secret for other, secret in self.secrets.items() if other != name}
        self._save(self.key, kept, self.internal)

    def set_internal(self, name: str, value: object) -> None:
        self._save(self.key, self.secrets, {**self.internal, name: value})

    def rotate(self, key: MasterKey) -> None:
        self._save(key, self.secrets, self.internal)

    def _save(
        self, key: MasterKey, secrets: Mapping[str, Secret], internal: Mapping[str, Any]
    ) -> None:
        contents = {
            "secrets": {name: asdict(secret) for name, secret in secrets.items()},
            "internal": internal,
        }
        try:
            replace_file(self._path, envelope.seal(json.dumps(contents).encode(), key))
        except OSError as error:
            raise SecretsError(f"cannot write {self._path}: {error.strerror}") from None
        self.key, self.secrets, self.internal = key, secrets, internal
