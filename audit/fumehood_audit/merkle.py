"""The Merkle tree of RFC 6962. No I/O: stored hashes come in through a `Nodes` function."""

from bisect import bisect_left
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


def root_with(nodes: Nodes, leaves: Sequence[tuple[int, bytes]], start: int, end: int) -> bytes:
    """The root of a subtree, were these (index, hash) pairs, in order, its leaves there."""
    if not leaves:
        return Frontier.load(nodes, start, end).root()
    if end - start == 1:
        return leaves[0][1] if len(leaves) == 1 and leaves[0][0] == start else b""
    split = _split(start, end)
    cut = bisect_left(leaves, (split,))
    left, right = leaves[:cut], leaves[cut:]
    return node_hash(root_with(nodes, left, start, split), root_with(nodes, right, split, end))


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
    if computed != root or len(root) != HASH_SIZE:
        raise VerificationError(f"record {index} is not the one that the checkpoint covers")


def prove_consistency(nodes: Nodes, old_size: int, size: int) -> list[bytes]:
    """Shows that the tree of `size` leaves begins with the tree of `old_size`."""
    return [Frontier.load(nodes, *part).root() for part in _consistency_parts(old_size, size)]


def check_consistency(
    old_size: int, old_root: bytes, size: int, root: bytes, proof: Sequence[bytes]
) -> None:
    parts = _consistency_parts(old_size, size)
    if len(proof) != len(parts):
        raise VerificationError("the consistency proof has the wrong number of hashes")
    old = new = old_root  # where the old tree is one complete subtree, the proof leaves it out
    for number, ((start, end), node) in enumerate(zip(parts, proof, strict=True)):
        if number == 0 and end == old_size:
            old = new = node
        elif start < old_size:
            old, new = node_hash(node, old), node_hash(node, new)
        else:
            new = node_hash(new, node)
    if (old, new) != (old_root, root):
        raise VerificationError(
            f"the log was rewritten: its first {old_size} records are not those "
            "that its key signed earlier"
        )


def _consistency_parts(old_size: int, size: int) -> list[tuple[int, int]]:
    """The largest subtree that ends where the old tree did, and then each sibling above it."""
    if not 0 < old_size <= size:
        raise VerificationError(f"a log of {size} records cannot have grown from {old_size}")
    start, end, parts = 0, size, []
    for sibling in _siblings(old_size - 1, size):
        if end == old_size:
            break
        parts.append(sibling)
        start, end = (sibling[1], end) if sibling[0] < old_size else (start, sibling[0])
    return [(start, end)] * (start > 0) + parts[::-1]


def _siblings(index: int, size: int) -> Iterator[tuple[int, int]]:
    """The range of leaves beside each step on the way from the root down to a leaf."""
    if not 0 <= index < size:
        raise VerificationError(f"a log of {size} records has no record {index}")
    start, end = 0, size
    while end - start > 1:
        split = _split(start, end)
        if index < split:
            yield split, end
            end = split
        else:
            yield start, split
            start = split


def _split(start: int, end: int) -> int:
    return start + (1 << ((end - start - 1).bit_length() - 1))
