"""Turns a bearer token into a caller."""

import hmac
import secrets

from ..errors import GatewayError
from .caller import Caller
from .failures import Failures
from .keys import BUILT_IN_KEYS, Keys

LOCAL_SOCKET = "local-socket"
"""The address, and the credential, of a command that came over the data directory's socket."""


class Authenticator:
    def __init__(self, keys: Keys, failures: Failures) -> None:
        self._keys = keys
        self._failures = failures
        self.socket_tokens = {name: secrets.token_hex(32) for name in BUILT_IN_KEYS}
        """Good on the data directory's socket alone, and only until this process ends."""

    def authenticate(self, token: str, address: str) -> Caller:
        if address == LOCAL_SOCKET:
            for name, expected in self.socket_tokens.items():
                if hmac.compare_digest(expected.encode(), token.encode()):
                    return Caller(name, frozenset(BUILT_IN_KEYS[name]), LOCAL_SOCKET, address)
        found = self._keys.identify(token)
        if not found:
            reason = "the token is not valid" if token else "no token was sent"
            raise self._refuse(reason, address, None, None)
        key, credential = found
        if key.revoked or credential.has_expired:
            reason = "the key was revoked" if key.revoked else "the token has expired"
            raise self._refuse(reason, address, key.name, credential.access_key)
        return Caller(key.name, frozenset(key.roles), credential.access_key, address)

    def is_still_good(self, caller: Caller) -> bool:
        """For what outlasts a request: a socket, a stream or a sign-in."""
        key = self._keys.get(caller.key)
        good = [each.access_key for each in key.credentials if not each.has_expired]
        return not key.revoked and caller.credential in (LOCAL_SOCKET, *good)

    def _refuse(
        self, reason: str, address: str, key: str | None, credential: str | None
    ) -> GatewayError:
        self._failures.note({"key": key, "credential": credential, "address": address}, reason)
        return GatewayError(
            "unauthenticated",
            f"{reason}; send `Authorization: Bearer TOKEN`; `fumehood keys create` makes one",
        )
