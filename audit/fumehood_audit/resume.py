"""Picking a log up where its checkpoint left it, without reading more than the last segment."""

import os
from pathlib import Path

from . import disk, layout, set_aside
from .checkpoint import Checkpoint, Signer
from .errors import VerificationError
from .merkle import Frontier, leaf_hash
from .tree import TreeFile


def create(directory: Path, signer: Signer) -> None:
    directory.mkdir(mode=0o700, exist_ok=True)
    disk.sync_directory(directory.parent)
    note = signer.sign(0, Frontier().root()).note
    os.close(disk.publish(directory / layout.CHECKPOINT, note.encode()))


def load_frontier(directory: Path, tree: TreeFile, checkpoint: Checkpoint) -> Frontier:
    """The tree goes on from the signed root, so nothing that was altered is ever signed."""
    frontier = Frontier.load(tree.node, 0, checkpoint.size)
    if frontier.root() != checkpoint.root:
        frontier = tree.rebuild(layout.read_lines(directory, 0, checkpoint.size))
    if frontier.root() != checkpoint.root:
        raise VerificationError("the records are not those that the checkpoint covers")
    return frontier


def trim(
    directory: Path, segments: list[layout.Segment], tree: TreeFile, size: int
) -> layout.Segment:
    """Set aside all that follows record `size - 1`. Returns the segment to append to."""
    covered = [segment for segment in segments if segment.first < size]
    if size:
        last = _covered_part(covered, tree, size)
        set_aside.keep(last.path, last.size)
        os.truncate(last.path, last.size)
    for segment in segments[len(covered) :]:
        set_aside.keep(segment.path, 0)
        segment.path.unlink()
    if not size:
        last = layout.Segment(directory / layout.segment_name(0), 0, 0)
        os.close(disk.publish(last.path, b""))
    return last


def _covered_part(segments: list[layout.Segment], tree: TreeFile, size: int) -> layout.Segment:
    for segment in segments[-1:]:
        end = 0
        for seq, line in enumerate(segment.lines(), segment.first):
            end += len(line)
            if seq == size - 1 and line[-1:] == b"\n" and leaf_hash(line[:-1]) == tree.node(0, seq):
                return layout.Segment(segment.path, segment.first, end)
    raise VerificationError(f"record {size - 1}, the last that was signed, is missing or changed")
