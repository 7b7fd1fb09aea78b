"""Whether an artifact may replace what is there. This logic does no I/O."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self


class Local(NamedTuple):
    digest: str | None
    """As in `Facts`. What is neither a file nor a link has none."""
    mode: int
    is_touched: bool
    """Whether it was made or changed after the task began."""


@dataclass(frozen=True)
class Facts:
    """What the gateway says of an artifact. The defaults suit a plain tar, such as a backup."""

    named: bool = True
    changed: bool = True
    source: str | None = None
    uploaded: str | None = None
    """The SHA-256 of the file, or of the link's target, as it was uploaded."""
    earlier: Sequence[str] = ()
    """The same for the versions that earlier tasks of the session offered."""

    @classmethod
    def parse(cls, comment: str) -> Self:
        given = json.loads(comment or "{}")
        return cls(**{name: given[name] for name in cls.__dataclass_fields__.keys() & given.keys()})


def may_write(facts: Facts, came_from_here: bool, local: Local | None) -> bool:
    if local is None:
        return not came_from_here  # to delete a file is to edit it
    if local.digest is None or not facts.changed:
        return False
    if local.digest in facts.earlier:
        return True
    if came_from_here or (facts.uploaded and not facts.source):
        return local.digest == facts.uploaded
    # It was kept out of the upload, unless it is new, or is an earlier artifact that was edited.
    return facts.named and not local.is_touched and not facts.earlier


def mode_over(local: Local, mode: int) -> int:
    """A file that is replaced gains no reader, and keeps a mode that it was given meanwhile."""
    return local.mode if local.is_touched else mode & (local.mode | local.mode >> 2 & 0o111 | 0o700)
