"""The policy, its schema and the plugins, as one snapshot with one digest."""

from .current import Rules
from .files import read_files
from .snapshot import Snapshot

__all__ = ["Rules", "Snapshot", "read_files"]
