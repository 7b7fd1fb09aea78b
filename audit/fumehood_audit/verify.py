"""Offline verification of a log's directory. It needs no gateway and no secret."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from . import layout, records
from .checkpoint import Checkpoint, Verifier
from .errors import VerificationError
from .merkle import Frontier, leaf_hash
from .receipt import Receipt
from .tree import TreeFile


@dataclass(frozen=True)
class Verified:
    verifier: Verifier
    checkpoint: Checkpoint


def verify(
    directory: Path,
    key: Verifier | None = None,
    receipts: Sequence[Receipt] = (),
    checkpoints: Sequence[str] = (),
) -> Verified:
    """Return, or raise `VerificationError` with the first fault and its place. The checks:

    1. The key signed the log's checkpoint, and each receipt and checkpoint that the caller kept.
    2. Nothing that the caller kept covers more records than the log does (a rollback).
    3. The lines are whole, numbered from 0 without a gap, and as many as the checkpoint covers.
    4. The lines lead to the checkpoint's root.
    5. The log's beginning leads to each root that the caller kept (a rewrite).

    Without `key`, the key is the one that the log names, which shows just that it is consistent.
    """
    note, segments = layout.snapshot(directory)
    verifier = key or claimed_key(directory)
    with _at(directory / layout.CHECKPOINT):
        checkpoint = verifier.open(note)
        if note.count("\n— ") > 1:  # a kept copy may have witnesses; the log's own has none
            raise VerificationError("a line was added to it")
    kept = kept_checkpoints(verifier, checkpoint, receipts, checkpoints)

    frontier = Frontier()
    roots = {0: frontier.root()} | {earlier.size: b"" for earlier in kept if earlier.size}
    for _, _, line in _numbered_lines(directory, segments, checkpoint.size):
        frontier.append(leaf_hash(line))
        if frontier.size in roots:
            roots[frontier.size] = frontier.root()

    if frontier.root() != checkpoint.root:
        raise VerificationError(_locate_change(directory, segments, checkpoint))

    for earlier in kept:
        if roots[earlier.size] != earlier.root:
            raise VerificationError(
                f"the log was rewritten: its first {earlier.size} records are not those "
                "that its key signed earlier"
            )
    return Verified(verifier, checkpoint)


def kept_checkpoints(
    verifier: Verifier, checkpoint: Checkpoint, receipts: Sequence[Receipt], notes: Sequence[str]
) -> list[Checkpoint]:
    """What the caller kept, once it is known to be signed and no longer than `checkpoint`."""
    with _at("the receipt"):
        kept = [receipt.check(verifier) for receipt in receipts]
    with _at("the kept checkpoint"):
        kept += [verifier.open(text) for text in notes]

    if (longest := max((earlier.size for earlier in kept), default=0)) > checkpoint.size:
        raise VerificationError(
            f"the log was rolled back: it has {checkpoint.size} records, and once had {longest}"
        )
    return kept


def claimed_key(directory: Path) -> Verifier:
    """The key that a log's first record names."""
    first = directory / layout.segment_name(0)
    try:
        line = next(layout.Segment(first, 0, first.stat().st_size).lines(), b"")
        return Verifier.parse(json.loads(line)["verifier_key"])
    except OSError as error:
        raise VerificationError(f"cannot read {first}: {error.strerror}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, VerificationError):
        raise VerificationError(f"{first}:1: this line should name the log's key") from None


def _numbered_lines(
    directory: Path, segments: list[layout.Segment], size: int
) -> Iterator[tuple[Path, int, bytes]]:
    seq, place = 0, str(directory)
    for segment in segments:
        path = segment.path
        if segment.first != seq:
            raise VerificationError(
                f"{path}: begins at record {segment.first}, but record {seq} comes next; "
                "records or a whole segment are missing, or it was renamed"
            )
        for number, line in enumerate(segment.lines(), 1):
            if seq >= size or line[-1] != 10 or not line.startswith(records.prefix(seq)):
                raise VerificationError(f"{path}:{number}: {_line_fault(line, seq, size)}")
            yield path, number, line[:-1]
            seq += 1
        place = f"{path}:{seq - segment.first + 1}"
    if seq < size:
        raise VerificationError(
            f"{place}: the log ends here, but {size} records were signed; "
            f"records {seq} to {size - 1} are missing"
        )


def _line_fault(line: bytes, seq: int, size: int) -> str:
    if seq >= size:
        return (
            "no checkpoint covers this line or those after it: they were added by someone else, "
            "or a crash cut their commit short (the gateway sets them aside when it starts)"
        )
    if not line.endswith(b"\n"):
        return f"record {seq} is cut short"
    return f"record {seq} should be here; a line was removed, moved, added or changed"


def _locate_change(directory: Path, segments: list[layout.Segment], checkpoint: Checkpoint) -> str:
    """A root says that something changed. Stored leaves that lead to that root say where."""
    with suppress(OSError), closing(TreeFile(directory / layout.TREE, os.O_RDONLY)) as tree:
        signed, change = Frontier(), None
        for path, number, line in _numbered_lines(directory, segments, checkpoint.size):
            leaf = tree.node(0, signed.size)
            if not change and leaf != leaf_hash(line):
                change = f"{path}:{number}: record {signed.size} was changed after it was signed"
            signed.append(leaf)
        if change and signed.root() == checkpoint.root:
            return change
    return (
        f"{directory}: a record was changed after it was signed; "
        f"an intact `{layout.TREE}` file from the gateway would show which"
    )


@contextmanager
def _at(place: object) -> Iterator[None]:
    try:
        yield
    except VerificationError as error:
        raise VerificationError(f"{place}: {error}") from None
