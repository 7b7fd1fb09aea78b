"""The sessions of clients whose URL names none. Each is known to its client by a random token.

The session's id is a hash of the token. So no token leads to a session that someone named, and an
id that shows in the log or in a listing does not give the token away. All state is in the store.
"""

import secrets
from hashlib import sha256
from typing import Literal

from ..gateway import Gateway
from ..identity import Caller

Carrier = Literal["header", "handle"]
"""The client sends a token in `Mcp-Session-Id`, or its model gives one as an argument."""


def new_token() -> str:
    return secrets.token_hex(16)


def session_id_of(carrier: Carrier, token: str) -> str:
    return f"mcp-{sha256(f'{carrier} {token}'.encode()).hexdigest()[:32]}"


class MintedSessions:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._ending: set[tuple[str, str]] = set()

    async def begin(self, caller: Caller, session_id: str) -> None:
        await self._gateway.sessions.create(caller, session_id)

    def is_open(self, caller: Caller, session_id: str) -> bool:
        is_stored = self._gateway.services.sessions.get(caller.key, session_id) is not None
        return is_stored and (caller.key, session_id) not in self._ending

    async def end(self, caller: Caller, session_id: str) -> None:
        """Waits for its running task. A call that queued behind this would make it anew, empty."""
        self._ending.add((caller.key, session_id))
        try:
            await self._gateway.sessions.delete(caller, session_id)
        finally:
            self._ending.discard((caller.key, session_id))
