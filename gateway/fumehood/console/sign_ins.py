"""Who is signed in. It is kept in memory, so a restart signs everyone out."""

import secrets
import time
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any

from fumehood_audit import Actor

from ..errors import GatewayError
from ..gateway import Gateway
from ..identity import BUILT_IN_KEYS, LOCAL_SOCKET, Caller

LINK_SECONDS = 5 * 60
IDLE_SECONDS = 60 * 60
LONGEST_SECONDS = 12 * 60 * 60

_MOST_PER_KEY = 32


@dataclass(eq=False)
class SignIn:
    caller: Caller
    credential: str
    """It ends when this one does. Over the local socket, it is the key's credential of the time."""
    began: float = field(default_factory=time.time)
    used: float = field(default_factory=time.time)
    form_token: str = field(default_factory=secrets.token_urlsafe, repr=False)
    panel_token: str = field(default_factory=secrets.token_urlsafe, repr=False)
    """Opens the files of plugins' panels, and nothing else."""
    notice: dict[str, Any] | None = field(default=None, repr=False)
    """For the next page, once."""
    viewed: set[tuple[str, ...]] = field(default_factory=set)

    @property
    def submitter(self) -> Caller:
        """As on the command line, whoever has the data directory runs tasks as `local`."""
        if self.caller.credential == LOCAL_SOCKET:
            return replace(self.caller, key="local", roles=frozenset(BUILT_IN_KEYS["local"]))
        return self.caller


class SignIns:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._by_link: dict[bytes, SignIn] = {}
        self._by_cookie: dict[bytes, SignIn] = {}

    def make_link(self, caller: Caller) -> str:
        return _keep(self._by_link, self._new(caller))

    async def by_link(self, code: str, address: str) -> str:
        """Returns the cookie, as `by_token` does."""
        link = self._by_link.pop(_digest(code), None)
        if not link or time.time() > link.began + LINK_SECONDS or not self.is_good(link):
            actor = Actor(key=link.caller.key if link else None, credential=None, address=address)
            self._gateway.failures.note(actor, "the link is not valid")
            message = "that link was used already, or has expired; `fumehood console` makes another"
            raise GatewayError("unauthenticated", message)
        return await self._begin(
            SignIn(replace(link.caller, address=address), link.credential), "link"
        )

    async def by_token(self, token: str, address: str) -> str:
        try:
            caller = self._gateway.authenticator.authenticate(token.strip(), address)
        except GatewayError as error:
            cause = str(error).partition("; send")[0]  # what follows is advice for the API
            raise GatewayError(error.code, cause) from None
        return await self._begin(self._new(caller), "token")

    def find(self, cookie: str) -> SignIn | None:
        found = self._by_cookie.get(_digest(cookie))
        return found if found and self.is_good(found) else None

    def find_by_panel_token(self, token: str) -> SignIn | None:
        wanted = _digest(token)
        found = (each for each in self._by_cookie.values() if _digest(each.panel_token) == wanted)
        return next(filter(self.is_good, found), None)

    def is_good(self, sign_in: SignIn) -> bool:
        ends = min(sign_in.used + IDLE_SECONDS, sign_in.began + LONGEST_SECONDS)
        holder = replace(sign_in.caller, credential=sign_in.credential)
        return time.time() < ends and not self._gateway.services.endings.reason(holder)

    def end(self, cookie: str) -> None:
        if sign_in := self._by_cookie.pop(_digest(cookie), None):
            self._gateway.services.log.append("sign_in.ended", sign_in.caller.actor, {})

    def _new(self, caller: Caller) -> SignIn:
        current = self._gateway.services.keys.get(caller.key).credentials[-1].access_key
        return SignIn(caller, current if caller.credential == LOCAL_SOCKET else caller.credential)

    async def _begin(self, sign_in: SignIn, way: str) -> str:
        log = self._gateway.services.log
        await log.record("sign_in.succeeded", sign_in.caller.actor, {"by": way})
        return _keep(self._by_cookie, sign_in)


def _keep(table: dict[bytes, SignIn], sign_in: SignIn) -> str:
    """Returns the new secret that finds it. A key's oldest ones make room."""
    same_key = [name for name, each in table.items() if each.caller.key == sign_in.caller.key]
    for name in same_key[: 1 - _MOST_PER_KEY]:
        del table[name]
    secret = secrets.token_urlsafe()
    table[_digest(secret)] = sign_in
    return secret


def _digest(secret: str) -> bytes:
    """Looked up by digest, so the time that it takes says nothing about the secret."""
    return sha256(secret.encode(errors="replace")).digest()
