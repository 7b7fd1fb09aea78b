"""The format of `secrets.enc`. No I/O.

    "FUMEHOOD" | version (1 byte) | master key id (8) | nonce (12) | AES-256-GCM ciphertext and tag

All that precedes the ciphertext is its associated data. The nonce is random for each write.
"""

import os
import struct

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from .errors import SecretsError
from .master_key import ID_SIZE, MasterKey

FORMAT_VERSION = 1

_MAGIC = b"FUMEHOOD"
_NONCE_SIZE = 12
_HEADER = struct.Struct(f"{len(_MAGIC)}sB{ID_SIZE}s{_NONCE_SIZE}s")
_DAMAGED = "it is damaged; restore it from a backup"


def seal(plaintext: bytes, key: MasterKey) -> bytes:
    nonce = os.urandom(_NONCE_SIZE)
    header = _HEADER.pack(_MAGIC, FORMAT_VERSION, bytes.fromhex(key.id), nonce)
    return header + AESGCM(key.material).encrypt(nonce, plaintext, header)


def key_id(sealed: bytes) -> str:
    """The id of the key that the file says it needs. Not yet authenticated."""
    if len(sealed) < _HEADER.size or not sealed.startswith(_MAGIC):
        raise SecretsError(_DAMAGED)
    _, version, identity, _ = _HEADER.unpack_from(sealed)
    if version != FORMAT_VERSION:
        raise SecretsError(
            f"it has format {version}, and this release reads {FORMAT_VERSION}; upgrade fumehood"
        )
    return bytes(identity).hex()


def unseal(sealed: bytes, key: MasterKey) -> bytes:
    if (needed := key_id(sealed)) != key.id:
        raise SecretsError(
            f"wrong master key: it needs the key with id {needed}, "
            f"and {key.source} holds the one with id {key.id}"
        )
    header, ciphertext = sealed[: _HEADER.size], sealed[_HEADER.size :]
    try:
        return AESGCM(key.material).decrypt(header[-_NONCE_SIZE:], ciphertext, header)
    except InvalidTag:
        raise SecretsError(_DAMAGED) from None
