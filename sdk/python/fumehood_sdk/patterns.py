"""Lines of a `.gitignore`, for where git cannot be asked. The tests compare them with git.

Git matches bytes, so patterns and paths are held as Latin-1 here, with one character for each byte.
"""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple, Self

_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "blank": r" \t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r" \t\n\r",
    "upper": "A-Z",
    "xdigit": "0-9A-Fa-f",
}
_IN_BRACKETS = r"\[:([^]]*):\]|(\\.|[^\\])(?:-(\\.|[^]\\]))?"
_TOKEN = re.compile(rf"\[[!^]?+(?>{_IN_BRACKETS})(?:(?!\])(?>{_IN_BRACKETS}))*+\]|\\?.", re.S)
_WITHOUT_TRAILING_SPACES = re.compile(r"(?: *+(?:\\.?|[^\\ ]))*+", re.S)


class Pattern(NamedTuple):
    regex: re.Pattern[str]
    is_negated: bool
    is_anchored: bool
    is_for_folders: bool

    @classmethod
    def parse(cls, line: bytes, ignore_case: bool = False) -> Self | None:
        """None for a line that can match nothing, such as a comment or an unclosed bracket."""
        text = _WITHOUT_TRAILING_SPACES.findall(line.partition(b"\0")[0].decode("latin-1"))[0]
        glob = text.removeprefix("!").removesuffix("/")
        source = _translate(glob.removeprefix("/"))
        if source is None or text.startswith("#"):
            return None
        regex = re.compile(source, re.DOTALL | re.ASCII | re.IGNORECASE * ignore_case)
        return cls(regex, text.startswith("!"), "/" in glob, text.endswith("/"))


class Patterns:
    def __init__(self, patterns: Iterable[Pattern | None], folder: str) -> None:
        """`folder` is where the patterns start. It is empty, or ends with a slash."""
        self._latest_first = [*filter(None, patterns)][::-1]
        self._start = len(folder)
        self.has_negation = any(pattern.is_negated for pattern in self._latest_first)

    @classmethod
    def parse(cls, content: bytes, folder: str, ignore_case: bool) -> Self:
        lines = content.removeprefix(b"\xef\xbb\xbf").split(b"\n")
        return cls((Pattern.parse(line.removesuffix(b"\r"), ignore_case) for line in lines), folder)

    def ignores(self, path: str, is_folder: bool) -> bool | None:
        """None if no pattern matches. The folders above `path` are not judged."""
        if not self._latest_first:
            return None
        relative = os.fsencode(path[self._start :]).decode("latin-1")
        name = relative.rpartition("/")[2]
        for regex, is_negated, is_anchored, is_for_folders in self._latest_first:
            if (is_folder or not is_for_folders) and regex.fullmatch(
                relative if is_anchored else name
            ):
                return not is_negated
        return None


def _translate(glob: str) -> str | None:
    names: list[list[str | None]] = [[]]
    for token in (match[0] for match in _TOKEN.finditer(glob)):
        if token in ("/", r"\/"):
            names.append([])
        else:
            names[-1].append(_translate_token(token))
    if any(None in name or name in ([], [r"\."], [r"\."] * 2) for name in names):
        return None
    sources = ["".join(filter(None, name)) for name in names]
    runs = [""]  # what lies between one `**` and the next
    for place, source in enumerate(sources, 1):
        end = "/" * (place < len(sources))
        if re.fullmatch("\0\0+", source):
            runs.append("" if end else "[^/]+")
        else:
            runs[-1] += _join(source.split("\0"), "[^/]*") + end
    return _join(runs, "(?:[^/]+/)*")


def _join(parts: list[str], wildcard: str) -> str:
    """Each inner part takes its first fit for good, so many wildcards cannot make matching slow."""
    inner = "".join(f"(?>{wildcard}?{part})" for part in parts[1:-1])
    return parts[0] + inner + (wildcard + parts[-1] if parts[1:] else "")


def _translate_token(token: str) -> str | None:
    """A star becomes a NUL, which no pattern holds. None if the token is malformed."""
    if token in ("[", "\\"):
        return None
    if not token.startswith("["):
        return {"*": "\0", "?": "[^/]"}.get(token) or re.escape(token[-1])
    is_negated, members = token[1] in "!^", ""
    for match in re.finditer(_IN_BRACKETS, token[1 + is_negated : -1], re.DOTALL):
        if match[1] is None:
            first, last = match[2][-1], (match[3] or match[2])[-1]
            members += rf"\x{ord(first):02x}-\x{ord(max(first, last)):02x}"
        elif match[1] in _CLASSES:
            members += _CLASSES[match[1]]
        else:
            return None
    return f"(?!/)[{'^' * is_negated}{members}]"
