"""The Merkle tree of RFC 6962. No I/O: stored hashes come in through a `Nodes` function."""

from collections.abc import Callable, Iterator, Sequence
from hashlib import sha256

from .errors import VerificationError

HASH_SIZE = 32

Nodes = Callable[[int, int], bytes]
"""Maps (level, index) to the root of the index-th complete subtree of 2**level leaves."""


def leaf_hash(line: bytes) -> bytes:
    return sha256(b"\x00" + line).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\x01" + left + right).digest()


class Frontier:
    """The roots of a tree's largest complete subtrees: all that is needed to extend the tree."""

    def __init__(self, size: int = 0, peaks: Sequence[bytes] = ()) -> None:
        self.size = size
        self._peaks = list(peaks)

    @classmethod
    def load(cls, nodes: Nodes, start: int, end: int) -> "Frontier":
        """The frontier of the subtree over leaves `start` to `end`."""
        size, peaks = end - start, []
        while start < end:
            level = (end - start).bit_length() - 1
            peaks.append(nodes(level, start >> level))
            start += 1 << level
        return cls(size, peaks)

    def append(self, leaf: bytes) -> list[bytes]:
        """Add a leaf hash. Returns it, followed by the root of each subtree that it completes."""
        completed = [leaf]
        carry = self.size
        while carry & 1:
            completed.append(node_hash(self._peaks.pop(), completed[-1]))
            carry >>= 1
        self._peaks.append(completed[-1])
        self.size += 1
        return completed

    def root(self) -> bytes:
        if not self._peaks:
            return sha256().digest()
        root = self._peaks[-1]
        for peak in reversed(self._peaks[:-1]):
            root = node_hash(peak, root)
        return root


def prove_inclusion(nodes: Nodes, index: int, size: int) -> list[bytes]:
    return [Frontier.load(nodes, *sibling).root() for sibling in _siblings(index, size)][::-1]


def check_inclusion(
    leaf: bytes, index: int, size: int, proof: Sequence[bytes], root: bytes
) -> None:
    siblings = list(_siblings(index, size))
    if len(proof) != len(siblings):
        raise VerificationError(f"the proof for record {index} has the wrong number of hashes")
    computed = leaf
    for (start, _), sibling in zip(reversed(siblings), proof, strict=True):
        computed = node_hash(sibling, computed) if start < index else node_hash(computed, sibling)
    if computed != root:
        raise VerificationError(f"record {index} is not the one that the checkpoint covers")


def _siblings(index: int, size: int) -> Iterator[tuple[int, int]]:
    """The range of leaves beside each step on the way from the root down to a leaf."""
    if not 0 <= index < size:
        raise VerificationError(f"a log of {size} records has no record {index}")
    start, end = 0, size
    while end - start > 1:
        split = start + (1 << ((end - start - 1).bit_length() - 1))
        if index < split:
            yield split, end
            end = split
        else:
            yield start, split
            start = split
