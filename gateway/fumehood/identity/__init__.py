from .caller import LOCAL_SOCKET, Caller, Role
from .endings import Endings
from .keys import BUILT_IN_KEYS, Credential, Key, Keys, is_same_person

__all__ = [
    "BUILT_IN_KEYS",
    "LOCAL_SOCKET",
    "Caller",
    "Credential",
    "Endings",
    "Key",
    "Keys",
    "Role",
    "is_same_person",
]
