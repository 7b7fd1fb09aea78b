import re
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from fumehood_secrets import KeySources, MasterKey, Secret, SecretsError, Vault

from ..clock import timestamp
from ..egress.hosts import Hosts
from ..errors import GatewayError
from ..identity import Caller
from ..names import SECRET_NAME
from ..parsing import Strict
from ..text import clip, nearest
from .ledger import Ledger


class NewSecret(Strict):
    """What is left out stays as it is. A new secret needs a `value`."""

    value: Annotated[
        Annotated[str, Field(min_length=1, max_length=65536)] | None, Field(repr=False)
    ] = None
    hosts: Hosts | None = None
    """A new secret has none. An empty list clears them."""
    header: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")] | None = None
    """A new secret has `Authorization`."""


class NewMasterKey(Strict):
    key: Annotated[str | None, Field(repr=False)] = None


class SecretAdmin:
    def __init__(self, vault: Vault, sources: KeySources, ledger: Ledger) -> None:
        self._vault = vault
        self._sources = sources
        self._ledger = ledger

    def listing(self, caller: Caller) -> list[dict[str, Any]]:
        caller.require("admin")
        return [
            {
                "name": name,
                "last4": s.hint,
                "hosts": s.hosts,
                "header": s.header,
                "updated": s.updated,
                "screened": bool(s.unguessable_parts),
            }
            for name, s in sorted(self._vault.secrets.items())
        ]

    async def set(self, caller: Caller, name: str, new: NewSecret) -> None:
        async with self._ledger.open_to(caller, name, new.hosts, new.header):
            if not re.fullmatch(SECRET_NAME, name):
                message = "a secret is named like an environment variable, such as TICKET_TOKEN"
                raise GatewayError("invalid_request", message)
            secret = (
                self._existing(name) if new.value is None else self._with_value(name, new.value)
            )
            if new.hosts is not None:
                secret = replace(secret, hosts=tuple(h.lower().rstrip(".") for h in new.hosts))
            secret = replace(secret, header=new.header or secret.header)
            fields = {
                "secret": name,
                "hosts": secret.hosts,
                "header": secret.header,
                "new_value": new.value is not None,
            }
            await self._ledger.make(
                lambda: self._vault.set(name, secret), "secret.set", caller.actor, **fields
            )

    async def remove(self, caller: Caller, name: str) -> None:
        async with self._ledger.open_to(caller):
            self._existing(name)
            await self._ledger.make(
                lambda: self._vault.remove(name), "secret.removed", caller.actor, secret=name
            )

    async def rotate_master_key(self, caller: Caller, new: NewMasterKey) -> dict[str, Any]:
        """The new key is safe somewhere before the file changes, and the old one is left alone."""
        async with self._ledger.open_to(caller):
            old, key = self._vault.key, self._next_key(new)
            ids = {"old_key_id": old.id, "key_id": key.id}
            await self._ledger.make(
                lambda: self._vault.rotate(key), "master_key.rotated", caller.actor, **ids
            )
            return {**ids, "old_source": old.source, "file": None if new.key else key.source}

    def _existing(self, name: str) -> Secret:
        if name not in self._vault.secrets:
            hint = nearest(name, self._vault.secrets)
            raise GatewayError("not_found", f"there is no secret {clip(name, 128)}{hint}")
        return self._vault.secrets[name]

    def _with_value(self, name: str, value: str) -> Secret:
        old = self._vault.secrets.get(name, Secret(value))
        return replace(old, value=value, updated=timestamp())

    def _next_key(self, new: NewMasterKey) -> MasterKey:
        old = self._vault.key
        if new.key is None and self._sources.is_made(old):
            return self._sources.make()
        if new.key is None:
            raise GatewayError(
                "invalid_request",
                f"the master key comes from {old.source}, which is yours to update. Make a key "
                "with `openssl rand -base64 32`, keep it safe, and give it with --stdin",
            )
        try:
            key = MasterKey.parse(new.key, "the key that was given")
        except SecretsError as error:
            raise GatewayError("invalid_request", str(error)) from None
        if key.id == old.id:
            raise GatewayError("invalid_request", "that is the current master key; make a new one")
        return key
