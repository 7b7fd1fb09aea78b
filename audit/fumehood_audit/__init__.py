"""fumehood's audit log: JSON Lines under a signed Merkle tree."""

from .checkpoint import Checkpoint, Signer, Verifier
from .errors import AuditError, LogUnavailableError, VerificationError
from .layout import exists as log_exists
from .log import Log
from .receipt import Receipt
from .records import GATEWAY, Actor, Entry, Record
from .verify import Verified, claimed_key, verify
from .view import View

__all__ = [
    "GATEWAY",
    "Actor",
    "AuditError",
    "Checkpoint",
    "Entry",
    "Log",
    "LogUnavailableError",
    "Receipt",
    "Record",
    "Signer",
    "VerificationError",
    "Verified",
    "Verifier",
    "View",
    "claimed_key",
    "log_exists",
    "verify",
]
