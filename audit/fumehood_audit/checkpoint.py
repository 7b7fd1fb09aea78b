"""Checkpoints (c2sp.org/tlog-checkpoint) as notes signed with Ed25519 (c2sp.org/signed-note)."""

import re
from base64 import b64decode, b64encode
from dataclasses import dataclass
from hashlib import sha256

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from .errors import VerificationError

# The last digit of a base64 value has spare bits. They must be zero, or one value would have
# several spellings and a changed byte could go unnoticed.
HASH_PATTERN = r"[A-Za-z0-9+/]{42}[AEIMQUYcgkosw048]="
NUMBER_PATTERN = r"(?:0|[1-9][0-9]{0,18})"

_ED25519 = b"\x01"
_VERIFIER_KEY = re.compile(r"([!-*,-~]+)\+[0-9a-f]{8}\+([A-Za-z0-9+/]{44})")
_NOTE = re.compile(
    rf"(?P<text>(?P<origin>\S+)\n(?P<size>{NUMBER_PATTERN})\n(?P<root>{HASH_PATTERN})\n)"
    r"\n(?P<signatures>(?:— [^\s+]+ [A-Za-z0-9+/=]+\n){1,64})"
)
_SIGNATURE = re.compile(r"— (\S+) ([A-Za-z0-9+/]{90}[AEIMQUYcgkosw048]=)\n")


@dataclass(frozen=True, slots=True)
class Checkpoint:
    size: int
    root: bytes
    note: str


@dataclass(frozen=True)
class Verifier:
    """A log's public key. Its name is also the origin line of that log's checkpoints."""

    name: str
    public_key: bytes

    @classmethod
    def parse(cls, text: str) -> "Verifier":
        if match := _VERIFIER_KEY.fullmatch(text.strip()):
            verifier = cls(match[1], b64decode(match[2])[1:])
            if str(verifier) == match[0]:
                return verifier
        raise VerificationError(
            "that is not a verifier key; give the whole line that `fumehood audit key` prints"
        )

    def __str__(self) -> str:
        return f"{self.name}+{self.key_id.hex()}+{b64encode(_ED25519 + self.public_key).decode()}"

    @property
    def key_id(self) -> bytes:
        return sha256(self.name.encode() + b"\n" + _ED25519 + self.public_key).digest()[:4]

    def open(self, note: str) -> Checkpoint:
        """Return the checkpoint in `note`, if this key signed it."""
        match = _NOTE.fullmatch(note)
        if not match:
            raise VerificationError("the checkpoint is malformed")
        signatures = [
            signed[4:]
            for name, encoded in _SIGNATURE.findall(match["signatures"])
            if name == self.name and (signed := b64decode(encoded)).startswith(self.key_id)
        ]
        if match["origin"] != self.name or not signatures:
            raise VerificationError(f"the checkpoint is not signed by the key {self}")
        public_key = Ed25519PublicKey.from_public_bytes(self.public_key)
        try:
            for signature in signatures:
                public_key.verify(signature, match["text"].encode())
        except InvalidSignature:
            raise VerificationError("the checkpoint was changed after it was signed") from None
        return Checkpoint(int(match["size"]), b64decode(match["root"]), note)


class Signer:
    """A log's private key, from 32 random bytes. One key signs one history."""

    def __init__(self, seed: bytes) -> None:
        self._key = Ed25519PrivateKey.from_private_bytes(seed)
        public_key = self._key.public_key().public_bytes_raw()
        self.verifier = Verifier(f"fumehood/{sha256(public_key).hexdigest()[:16]}", public_key)

    def sign(self, size: int, root: bytes) -> Checkpoint:
        name = self.verifier.name
        text = f"{name}\n{size}\n{b64encode(root).decode()}\n"
        signature = b64encode(self.verifier.key_id + self._key.sign(text.encode())).decode()
        return Checkpoint(size, root, f"{text}\n— {name} {signature}\n")
