from typing import NamedTuple


class Remark(NamedTuple):
    """What `policy check` says of a rule or a plugin that loads. It begins with the file."""

    text: str
    is_certain: bool = True
    """If so, it is a mistake, and the check fails. Otherwise it is a warning."""
