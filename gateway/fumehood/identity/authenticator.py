"""Turns a bearer token, or a signature, into a caller."""

import asyncio
import hmac
import re
import secrets
import time
from collections import defaultdict
from typing import NamedTuple

from fumehood_audit import Actor
from fumehood_sdk.signing import signature

from ..errors import GatewayError
from ..store.signatures import SignatureTable
from .caller import LOCAL_SOCKET, Caller
from .failures import Failures
from .keys import BUILT_IN_KEYS, Credential, Key, Keys

_WINDOW_SECONDS = 300
_TIMESTAMP = re.compile(r"[0-9]{1,15}(\.[0-9]{1,400})?")

Found = tuple[Key, Credential]


class Signed(NamedTuple):
    access_key: str
    timestamp: str
    signature: str


class Authenticator:
    def __init__(self, keys: Keys, failures: Failures, signatures: SignatureTable) -> None:
        self._keys = keys
        self._failures = failures
        self._signatures = signatures
        self.socket_tokens = {name: secrets.token_hex(32) for name in BUILT_IN_KEYS}
        """Good on the data directory's socket alone, and only until this process ends."""
        self.revoked: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)
        """By key name, for a connection that must end with its key."""

    def authenticate(self, token: str, address: str) -> Caller:
        if address == LOCAL_SOCKET:
            for name, expected in self.socket_tokens.items():
                if hmac.compare_digest(expected.encode(), token.encode()):
                    return Caller(name, frozenset(BUILT_IN_KEYS[name]), LOCAL_SOCKET, address)
        if not (found := self._keys.identify(token)):
            reason = "the token is not valid" if token else "no token was sent"
            remedy = "`fumehood keys create` makes one"
            remedy = remedy if token else f"send `Authorization: Bearer TOKEN`; {remedy}"
            raise self._refuse(reason, remedy, address)
        return self._caller(found, address)

    def screen(self, signed: Signed, address: str) -> Found:
        """All that can be checked of a signature before what it covers has been read."""
        if not (found := self._keys.by_access_key.get(signed.access_key)):
            remedy = "`fumehood keys create` prints one, with its secret key"
            raise self._refuse("the access key is not known", remedy, address)
        self._failures.check_rate(_actor(address, found))
        if not _TIMESTAMP.fullmatch(signed.timestamp):
            raise self._refuse("the timestamp is not valid", "give Unix seconds", address, found)
        if abs(lead := float(signed.timestamp) - time.time()) > _WINDOW_SECONDS:
            remedy = (
                f"it is {abs(lead):.0f} s {'ahead of' if lead > 0 else 'behind'} the gateway's "
                f"clock, and {_WINDOW_SECONDS} s are allowed. Set the clock that is off"
            )
            raise self._refuse("the timestamp is out of range", remedy, address, found)
        return found

    def verify(self, signed: Signed, body: object, address: str) -> Caller:
        found = self.screen(signed, address)
        expected = signature(found[1].secret_key, signed.timestamp, body)
        if not hmac.compare_digest(expected.encode(), signed.signature.lower().encode()):
            remedy = "check the secret key, and the signed text against the published vectors"
            raise self._refuse("the signature does not match", remedy, address, found)
        caller = self._caller(found, address)
        # Kept well past the window, so that a clock that is set back revives none.
        forget_before = time.time() - 12 * _WINDOW_SECONDS
        if not self._signatures.use(expected, float(signed.timestamp), forget_before):
            remedy = "sign each request with a new timestamp"
            raise self._refuse("the signature was used before", remedy, address, found)
        return caller

    def _caller(self, found: Found, address: str) -> Caller:
        key, credential = found
        if key.revoked or credential.has_expired:
            reason = "the key was revoked" if key.revoked else "the token has expired"
            raise self._refuse(reason, "ask an admin for a new one", address, found)
        return Caller(key.name, frozenset(key.roles), credential.access_key, address)

    def _refuse(
        self, reason: str, remedy: str, address: str, found: Found | None = None
    ) -> GatewayError:
        self._failures.note(actor := _actor(address, found), reason)
        self._failures.check_rate(actor)
        return GatewayError("unauthenticated", f"{reason}; {remedy}")


def _actor(address: str, found: Found | None) -> Actor:
    key, credential = (found[0].name, found[1].access_key) if found else (None, None)
    return {"key": key, "credential": credential, "address": address}
