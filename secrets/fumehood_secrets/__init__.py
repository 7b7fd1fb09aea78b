"""fumehood's secrets: one file, encrypted with AES-256-GCM under a master key kept elsewhere."""

from .errors import SecretsError
from .files import replace_file
from .finding import Finder
from .masking import Mask, blot
from .master_key import MasterKey
from .secret import Secret
from .sources import KeySources
from .vault import Vault

__all__ = [
    "Finder",
    "KeySources",
    "Mask",
    "MasterKey",
    "Secret",
    "SecretsError",
    "Vault",
    "blot",
    "replace_file",
]
