from dataclasses import dataclass
from typing import Literal

from fumehood_audit import Actor

from ..errors import GatewayError

Role = Literal["submitter", "auditor", "approver", "admin"]

LOCAL_SOCKET = "local-socket"
"""The address, and the credential, of a command that came over the data directory's socket."""


@dataclass(frozen=True, slots=True)
class Caller:
    """Whoever has shown a valid credential. No role implies another."""

    key: str
    roles: frozenset[Role]
    credential: str
    address: str

    @property
    def actor(self) -> Actor:
        return {"key": self.key, "credential": self.credential, "address": self.address}

    def require(self, *any_of: Role) -> None:
        if self.roles.isdisjoint(any_of):
            raise GatewayError(
                "forbidden",
                f"this takes the role {' or '.join(any_of)}, which the key {self.key} lacks",
            )
