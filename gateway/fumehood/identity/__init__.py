from .caller import Caller, Role
from .keys import BUILT_IN_KEYS, Credential, Key, Keys

__all__ = ["BUILT_IN_KEYS", "Caller", "Credential", "Key", "Keys", "Role"]
