"""The key that opens `secrets.enc`."""

import hmac
import os
import re
from base64 import b64encode, urlsafe_b64decode
from dataclasses import dataclass, field

from .errors import SecretsError

ID_SIZE = 8


@dataclass(frozen=True)
class MasterKey:
    material: bytes = field(repr=False)
    source: str
    """Where the key came from, in words for a message."""

    @classmethod
    def generate(cls) -> "MasterKey":
        return cls(os.urandom(32), "a new key")

    @classmethod
    def parse(cls, text: str, source: str) -> "MasterKey":
        """Takes 256 bits. A passphrase is refused, as a stolen file could be tried against it."""
        text = text.strip()
        if re.fullmatch(r"[0-9a-fA-F]{64}", text):
            return cls(bytes.fromhex(text), source)
        if re.fullmatch(r"[A-Za-z0-9+/_-]{43}=?", text):
            return cls(urlsafe_b64decode(text[:43] + "="), source)
        raise SecretsError(
            f"{source} does not hold a master key: it must be 32 random bytes in base64 or hex, "
            "saved as UTF-8. Make one with: openssl rand -base64 32"
        )

    @property
    def id(self) -> str:
        """Names the key without revealing it, so that a wrong key and a damaged file differ."""
        return hmac.digest(self.material, b"fumehood master key id", "sha256")[:ID_SIZE].hex()

    def export(self) -> str:
        return b64encode(self.material).decode()
