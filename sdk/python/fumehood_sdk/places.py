"""Where in a folder an artifact may go. Tool code chose its name, and a link's target."""

import os
import re
from collections.abc import Iterator, Mapping
from itertools import count
from pathlib import Path

IS_WINDOWS = os.name == "nt"

_MOST_LINKS = 40  # in one path, as the kernel counts
_MOST_NAME_BYTES = 230  # which leaves room for a suffix

# A hook or a setting in `.git` would be run by the user's next git command. Any system may mount a
# disk of another, so the names that NTFS and HFS+ take for `.git` are refused everywhere.
_IGNORED_BY_HFS = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")
_GIT = re.compile(r"(^|\\)(\.git|git~\d+)[. ]*($|[:\\])", re.IGNORECASE)
_NOT_ON_WINDOWS = re.compile(
    r'[\x00-\x1f\\:*?"<>|]|[. ]$|^(con|conin\$|conout\$|prn|aux|nul|(com|lpt)[0-9¹²³]) *(\.|$)',
    re.IGNORECASE,
)


def is_safe(name: str, on_windows: bool = IS_WINDOWS) -> bool:
    """Whether one part of a path names an ordinary entry of the folder that it is in."""
    if name in ("", ".", "..") or _GIT.search(_IGNORED_BY_HFS.sub("", name)):
        return False
    return not (on_windows and _NOT_ON_WINDOWS.search(name))


def is_link(path: Path) -> bool:
    """Windows also has junctions, which it reports as folders."""
    return path.is_symlink() or (IS_WINDOWS and path.resolve() != path)


def read_link(path: str | Path) -> str:
    return os.readlink(path).replace(os.sep, "/")


def names_beside(path: Path) -> Iterator[Path]:
    """The suffix comes last, so that no test runner or compiler takes the copy for a source."""
    name = os.fsencode(path.name)[:_MOST_NAME_BYTES].decode(errors="ignore")
    yield path.with_name(f"{name}.fumehood")
    yield from (path.with_name(f"{name}.fumehood-{number}") for number in count(2))


def stays_within(link: Path, root: Path, planned: Mapping[Path, str]) -> bool:
    """Whether `link` will lead to a place in `root`, once the planned links have been made."""
    # With `..` after a name, a link that a later task brings could change where this one leads.
    names = re.sub(r"^(\.\.?(/+|$))*", "", planned[link]).split("/")
    if not all(is_safe(name) for name in names if name not in ("", ".")):
        return False
    path, ahead, followed = link.parent, [link.name], 0
    while ahead and followed <= _MOST_LINKS:
        step = Path(os.path.normpath(path / ahead.pop(0)))
        if target := planned.get(step) or (os.path.islink(step) and os.readlink(step)):
            ahead[:0] = Path(target).parts
            followed += 1
        else:
            path = step
    return followed <= _MOST_LINKS and path.is_relative_to(root)
