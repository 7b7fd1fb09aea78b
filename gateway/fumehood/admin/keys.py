import time
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import Field

from fumehood_audit import GATEWAY, Actor

from ..clock import timestamp
from ..errors import GatewayError
from ..identity import BUILT_IN_KEYS, Caller, Credential, Key, Keys, Role
from ..names import KEY_NAME
from ..parsing import Strict
from .ledger import Ledger

_Seconds = Annotated[float, Field(ge=0, le=100 * 365 * 86400)]
_Lifetime = Annotated[_Seconds, Field(gt=0)]


class NewKey(Strict):
    name: Annotated[str, Field(pattern=f"^{KEY_NAME}$")]
    roles: Annotated[list[Role], Field(min_length=1)]
    expires_in_seconds: _Lifetime | None = None


class Rotation(Strict):
    grace_seconds: _Seconds = 0
    expires_in_seconds: _Lifetime | None = None
    """Without it, the new credential ends when the old one would have."""


class Token(Strict):
    token: str


class KeyAdmin:
    def __init__(self, keys: Keys, ledger: Ledger, on_change: Callable[[str], None]) -> None:
        self._keys = keys
        self._ledger = ledger
        self._on_change = on_change

    async def create_built_in(self) -> None:
        for name in sorted(BUILT_IN_KEYS.keys() - self._keys.by_name.keys(), reverse=True):
            await self._create(GATEWAY, NewKey(name=name, roles=BUILT_IN_KEYS[name]))

    def listing(self, caller: Caller) -> list[dict[str, Any]]:
        caller.require("admin", "auditor")
        return [_describe(key, key.credentials[-1]) for key in self._keys.by_name.values()]

    def identify(self, caller: Caller, token: Token) -> dict[str, Any]:
        caller.require("admin", "auditor")
        if found := self._keys.identify(token.token.strip()):
            return _describe(*found)
        raise GatewayError("not_found", "this gateway never issued that token")

    async def create(self, caller: Caller, new: NewKey) -> dict[str, Any]:
        async with self._ledger.open_to(caller, new.name):
            if new.name in self._keys.by_name:
                message = f"there is or was a key {new.name}, and names are never reused"
                raise GatewayError("conflict", message)
            return await self._create(caller.actor, new)

    async def rotate(self, caller: Caller, name: str, rotation: Rotation) -> dict[str, Any]:
        async with self._ledger.open_to(caller):
            key = self._unrevoked(name)
            expires = _after(rotation.expires_in_seconds) or key.credentials[-1].expires
            credential = Credential.generate(expires)
            if credential.has_expired:
                raise GatewayError("conflict", f"the key {name} has expired; give it a new expiry")
            grace_ends = timestamp(time.time() + rotation.grace_seconds)
            key = key.rotated(credential, grace_ends)
            await self._save(key, "key.rotated", caller.actor, grace_ends=grace_ends)
            return _reveal(key)

    async def revoke(self, caller: Caller, name: str) -> None:
        async with self._ledger.open_to(caller):
            if name in BUILT_IN_KEYS:
                raise GatewayError(
                    "conflict", f"local commands need the key {name}; rotate it to end its token"
                )
            key = self._unrevoked(name).model_copy(update={"revoked": timestamp()})
            await self._save(key, "key.revoked", caller.actor)

    async def _create(self, actor: Actor, new: NewKey) -> dict[str, Any]:
        credential = Credential.generate(_after(new.expires_in_seconds))
        roles = sorted(set(new.roles))
        key = Key(name=new.name, roles=roles, created=timestamp(), credentials=[credential])
        await self._save(key, "key.created", actor)
        return _reveal(key)

    async def _save(self, key: Key, event: str, actor: Actor, **more: object) -> None:
        current = key.credentials[-1]
        fields = {"credential": current.access_key, "expires": current.expires, **more}
        await self._ledger.make(
            lambda: self._keys.save(key), event, actor, name=key.name, roles=key.roles, **fields
        )
        self._on_change(key.name)

    def _unrevoked(self, name: str) -> Key:
        if (key := self._keys.get(name)).revoked:
            raise GatewayError("conflict", f"the key {name} was revoked at {key.revoked}")
        return key


def _after(seconds: float | None) -> str | None:
    return None if seconds is None else timestamp(time.time() + seconds)


def _describe(key: Key, credential: Credential) -> dict[str, Any]:
    state = "revoked" if key.revoked else "expired" if credential.has_expired else "active"
    return {
        "name": key.name,
        "roles": key.roles,
        "state": state,
        "access_key": credential.access_key,
        "created": key.created,
        "expires": credential.expires,
    }


def _reveal(key: Key) -> dict[str, Any]:
    current = key.credentials[-1]
    return _describe(key, current) | {"secret_key": current.secret_key, "token": current.token}
