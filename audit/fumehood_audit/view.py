"""The log as one checkpoint covers it. A view can be used from any thread while the log grows."""

from collections.abc import Iterable
from dataclasses import dataclass

from .checkpoint import Checkpoint
from .errors import VerificationError
from .merkle import Nodes, leaf_hash, prove_consistency, prove_inclusion, root_with
from .receipt import Receipt
from .records import Entry


@dataclass(frozen=True, slots=True)
class View:
    checkpoint: Checkpoint
    nodes: Nodes

    def receipt(self, entry: Entry) -> Receipt:
        hashes = prove_inclusion(self.nodes, entry.seq, self.checkpoint.size)
        return Receipt.issue(entry.line, entry.seq, hashes, self.checkpoint)

    def consistency(self, old_size: int) -> list[bytes]:
        return prove_consistency(self.nodes, old_size, self.checkpoint.size)

    def check(self, entries: Iterable[Entry]) -> None:
        """Raise unless each of these lines, read back from the disk, is what was signed."""
        leaves = sorted((seq, leaf_hash(line)) for seq, line in entries)
        if root_with(self.nodes, leaves, 0, self.checkpoint.size) != self.checkpoint.root:
            raise VerificationError(
                "records on the disk are not those that were signed; run `fumehood audit verify`"
            )
