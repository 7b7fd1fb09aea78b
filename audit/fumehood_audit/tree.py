"""Every hash of the tree, in the order in which `Frontier.append` yields them.

The file is derived from the segments and is never trusted or synced. What is read from it counts
once it leads to a signed root.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from .disk import write_at
from .merkle import HASH_SIZE, Frontier, leaf_hash


def _offset(leaves: int) -> int:
    return (2 * leaves - leaves.bit_count()) * HASH_SIZE


class TreeFile:
    def __init__(self, path: Path, flags: int = os.O_RDWR | os.O_CREAT) -> None:
        self._descriptor = os.open(path, flags, 0o600)

    def node(self, level: int, index: int) -> bytes:
        last_leaf = ((index + 1) << level) - 1
        return os.pread(self._descriptor, HASH_SIZE, _offset(last_leaf) + level * HASH_SIZE)

    def write(self, hashes: bytes | bytearray, first_leaf: int) -> None:
        write_at(self._descriptor, hashes, _offset(first_leaf))

    def rebuild(self, lines: Iterable[bytes]) -> Frontier:
        frontier, hashes, first_leaf = Frontier(), bytearray(), 0
        for line in lines:
            hashes += b"".join(frontier.append(leaf_hash(line)))
            if len(hashes) > 1 << 20:
                self.write(hashes, first_leaf)
                hashes, first_leaf = bytearray(), frontier.size
        self.write(hashes, first_leaf)
        return frontier

    def close(self) -> None:
        os.close(self._descriptor)
