"""What an admin can change. Each change is validated, then recorded, and only then made."""

from .configuration import ConfigurationAdmin
from .keys import KeyAdmin
from .ledger import Ledger
from .policy import PolicyAdmin
from .secrets import SecretAdmin

__all__ = ["ConfigurationAdmin", "KeyAdmin", "Ledger", "PolicyAdmin", "SecretAdmin"]
