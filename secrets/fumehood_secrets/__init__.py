"""fumehood's secrets: one file, encrypted with AES-256-GCM under a master key kept elsewhere."""

from .errors import SecretsError
from .files import replace_file
from .masking import Mask
from .master_key import MasterKey
from .secret import Secret
from .sources import KeySources
from .vault import Vault

__all__ = ["KeySources", "Mask", "MasterKey", "Secret", "SecretsError", "Vault", "replace_file"]
