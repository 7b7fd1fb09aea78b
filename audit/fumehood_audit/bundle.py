"""A bundle is JSON Lines: a header, a receipt for each chosen record, and a count."""

import json
from base64 import b64decode, b64encode
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from .checkpoint import Verifier
from .errors import VerificationError
from .merkle import check_consistency
from .receipt import Receipt
from .records import Entry
from .verify import Verified, kept_checkpoints
from .view import View

FORMAT = "fumehood-bundle/1"


def header(view: View, verifier: Verifier, old_sizes: Sequence[int]) -> bytes:
    """`old_sizes` are those of earlier checkpoints, which the reader wants this one to extend."""
    proofs = {
        size: [b64encode(node).decode() for node in view.consistency(size)] for size in old_sizes
    }
    fields = {"verifier_key": str(verifier), "checkpoint": view.checkpoint.note}
    return _line({"format": FORMAT, **fields, "consistency": proofs})


def record(view: View, entry: Entry) -> bytes:
    return _line(asdict(view.receipt(entry)))


def footer(count: int) -> bytes:
    return _line({"records": count})


def verify_bundle(
    lines: Iterable[bytes],
    key: Verifier | None = None,
    receipts: Sequence[Receipt] = (),
    checkpoints: Sequence[str] = (),
) -> tuple[Verified, int]:
    """Returns, with the number of records, or raises `VerificationError`. The checks:

    1. The key signed the header's checkpoint.
    2. That checkpoint extends each that the caller kept, by the header's proof.
    3. Each record is proved under that checkpoint, and comes later than the one before.
    4. The count at the end is there, and right: the file was not cut short by accident.
    """
    number, count, last_seq = 1, 0, -1
    rows = ((number, json.loads(line)) for number, line in enumerate(lines, 1) if line.strip())
    try:
        verified = _check_header(next(rows)[1], key, receipts, checkpoints)
        for number, row in rows:  # noqa: B007 - it names the line of a fault
            if row == {"records": count} and next(rows, None) is None:
                return verified, count
            if Receipt(row["record"], row["proof"]).check(verified.verifier) != verified.checkpoint:
                raise VerificationError("this record is proved under another checkpoint")
            if (seq := json.loads(row["record"])["seq"]) <= last_seq:
                raise VerificationError(f"record {seq} is repeated or out of order")
            count, last_seq = count + 1, seq
        raise VerificationError("the bundle is cut short after this line")
    except VerificationError as error:
        raise VerificationError(f"line {number}: {error}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, StopIteration):
        raise VerificationError(f"line {number} or the next is not as a bundle has it") from None


def _check_header(
    row: dict[str, Any], key: Verifier | None, receipts: Sequence[Receipt], notes: Sequence[str]
) -> Verified:
    if row["format"] != FORMAT:
        raise VerificationError(f"this release reads bundles of the format {FORMAT}")
    verifier = key or Verifier.parse(row["verifier_key"])
    checkpoint = verifier.open(row["checkpoint"])
    for kept in kept_checkpoints(verifier, checkpoint, receipts, notes):
        if (proof := row["consistency"].get(str(kept.size))) is None:
            raise VerificationError(
                f"the bundle has no proof from a log of {kept.size} records; "
                f"ask for it again with `--extends {kept.size}`"
            )
        hashes = [b64decode(node) for node in proof]
        check_consistency(kept.size, kept.root, checkpoint.size, checkpoint.root, hashes)
    return Verified(verifier, checkpoint)


def _line(fields: dict[str, Any]) -> bytes:
    return json.dumps(fields).encode() + b"\n"
