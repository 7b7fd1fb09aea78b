"""A receipt is one record with its proof of inclusion (c2sp.org/tlog-proof)."""

import re
from base64 import b64decode, b64encode
from collections.abc import Sequence
from dataclasses import dataclass

from .checkpoint import HASH_PATTERN, NUMBER_PATTERN, Checkpoint, Verifier
from .errors import VerificationError
from .merkle import check_inclusion, leaf_hash

_HEADER = "c2sp.org/tlog-proof@v1"
_PROOF = re.compile(
    rf"{re.escape(_HEADER)}\nindex (?P<index>{NUMBER_PATTERN})\n"
    rf"(?P<hashes>(?:{HASH_PATTERN}\n){{0,64}})\n(?P<note>.*)",
    re.DOTALL,
)


@dataclass(frozen=True, slots=True)
class Receipt:
    record: str
    proof: str

    @classmethod
    def issue(
        cls, line: bytes, index: int, hashes: Sequence[bytes], checkpoint: Checkpoint
    ) -> "Receipt":
        path = "".join(f"{b64encode(node).decode()}\n" for node in hashes)
        return cls(line.decode(), f"{_HEADER}\nindex {index}\n{path}\n{checkpoint.note}")

    def check(self, verifier: Verifier) -> Checkpoint:
        """Return the signed checkpoint that is proved to cover the record."""
        match = _PROOF.fullmatch(self.proof)
        if not match:
            raise VerificationError("the proof is malformed")
        checkpoint = verifier.open(match["note"])
        leaf = leaf_hash(self.record.encode(errors="surrogatepass"))
        hashes = [b64decode(node) for node in match["hashes"].split()]
        check_inclusion(leaf, int(match["index"]), checkpoint.size, hashes, checkpoint.root)
        return checkpoint
