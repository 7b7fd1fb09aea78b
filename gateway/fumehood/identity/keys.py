"""Keys and their credentials, kept in `secrets.enc`. A revoked key stays, so its name does too."""

import hmac
import secrets
from collections.abc import Iterable

from pydantic import BaseModel, ConfigDict, Field

from fumehood_secrets import Vault

from ..clock import timestamp
from ..errors import GatewayError
from ..text import clip, nearest
from .caller import Role

BUILT_IN_KEYS: dict[str, list[Role]] = {
    "owner": ["admin", "approver", "auditor"],
    "local": ["submitter"],
}


def is_same_person(key: str, other: str) -> bool:
    """Whoever has the data directory holds both of the built-in keys."""
    return key == other or {key, other} <= BUILT_IN_KEYS.keys()


class Credential(BaseModel):
    model_config = ConfigDict(frozen=True)

    access_key: str
    """The credential's id. It is no secret, and begins the token."""
    secret_key: str = Field(repr=False)
    token: str = Field(repr=False)
    expires: str | None

    @classmethod
    def generate(cls, expires: str | None) -> "Credential":
        access_key = f"fh_{secrets.token_hex(8)}"
        token = f"{access_key}_{secrets.token_hex(32)}"
        secret_key = secrets.token_hex(32)
        return cls(access_key=access_key, secret_key=secret_key, token=token, expires=expires)

    @property
    def has_expired(self) -> bool:
        return self.expires is not None and self.expires <= timestamp()


class Key(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    roles: list[Role]
    created: str
    revoked: str | None = None
    credentials: list[Credential]
    """The current one is last."""

    def rotated(self, credential: Credential, old_ones_end: str) -> "Key":
        old = [
            old.model_copy(update={"expires": min(old.expires or old_ones_end, old_ones_end)})
            for old in self.credentials
        ]
        return self.model_copy(update={"credentials": [*old, credential]})


class Keys:
    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._index(Key.model_validate(key) for key in vault.internal.get("keys", []))

    def get(self, name: str) -> Key:
        if name not in self.by_name:
            raise GatewayError(
                "not_found", f"there is no key {clip(name, 64)}{nearest(name, self.by_name)}"
            )
        return self.by_name[name]

    def identify(self, token: str) -> tuple[Key, Credential] | None:
        """Whose token this is, whether or not it is still good."""
        found = self.by_access_key.get(token.rpartition("_")[0])
        if found and hmac.compare_digest(found[1].token.encode(), token.encode()):
            return found
        return None

    def save(self, key: Key) -> None:
        keys = (self.by_name | {key.name: key}).values()
        self._vault.set_internal("keys", [key.model_dump() for key in keys])
        self._index(keys)

    def _index(self, keys: Iterable[Key]) -> None:
        self.by_name = {key.name: key for key in keys}
        self.by_access_key = {
            credential.access_key: (key, credential)
            for key in self.by_name.values()
            for credential in key.credentials
        }
