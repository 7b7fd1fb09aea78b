"""Explains a call that failed because of a script as Windows editors save it.

The kernel and the shells take a carriage return for part of a word, and a byte order mark for the
start of one. Their own messages then speak of a missing file or an illegal option.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from fumehood_sandbox import Contents, Entry, Work, Workspace, WorkspaceError, normalise

from ..text import keep_ends

_CANNOT_RUN = (126, 127)
_CHARACTERS_READ = 2000  # of the command, of what it printed, and of a script
_MOST_FOLDERS = 4
_MOST_FILES = 16
_LARGEST_SCRIPT = 1 << 20
_WORD = re.compile(r"""[^\s"'`:;&|<>()]+""")
_SHOWN_RETURN = re.compile(r"\r(?!\n)|\\r|\^M")
_SHELL_SCRIPT = re.compile(rb"#!.*\b(ba|da|k|z|a)?sh\b")


def explain(
    work: Work, exit_code: int, stderr: bytes, workspace: Workspace, contents: Contents
) -> str | None:
    """Looks at the files that the command, or its stderr, names."""
    if work.action not in ("exec", "shell", "python"):
        return None
    argv = work.arguments[:_MOST_FILES] if isinstance(work.arguments, list) else []
    command = str(work.arguments) if work.action == "shell" else " ".join(argv)
    said = keep_ends(stderr.decode(errors="replace"), _CHARACTERS_READ)
    words = [*argv, *_WORD.findall(f"{command[:_CHARACTERS_READ]} {said}")]
    for path, entry in _named_files(list(dict.fromkeys(words)), workspace):
        (chunks,) = contents.read_files([entry])
        line = next(iter(chunks), b"")[:_CHARACTERS_READ].partition(b"\n")[0]
        if not _is_to_blame(path, line.removeprefix(BOM_UTF8), exit_code, said):
            continue
        if line.endswith(b"\r"):
            return (
                f"{path} has Windows line ends (CRLF), which a script cannot have on Linux. Save "
                "it with LF; in a git repository, `eol=lf` in .gitattributes keeps it so"
            )
        if line.startswith(BOM_UTF8):
            return f"{path} begins with a byte order mark; save it as UTF-8 without one"
    if "\r\n" in command and (exit_code in _CANNOT_RUN or _SHOWN_RETURN.search(said)):
        return "the command has Windows line ends (CRLF), which a shell misreads; send it with LF"
    return None


def _is_to_blame(path: str, first_line: bytes, exit_code: int, said: str) -> bool:
    """Python and Node read such files well, unless the kernel has to find their interpreter."""
    if first_line.startswith(b"#!") and exit_code in _CANNOT_RUN:
        return True
    is_for_a_shell = path.endswith((".sh", ".bash")) or _SHELL_SCRIPT.match(first_line)
    return bool(is_for_a_shell and (path.rpartition("/")[2] in said or _SHOWN_RETURN.search(said)))


def _named_files(words: list[str], workspace: Workspace) -> Iterator[tuple[str, Entry]]:
    """A word may be relative to a folder that is named too, as after `cd`."""

    def look_up(folder: str, kind: str) -> Iterator[tuple[str, Entry]]:
        for word in words:
            with suppress(WorkspaceError):
                path = normalise(folder + word[:_CHARACTERS_READ])
                if (entry := workspace.entries.get(path)) and entry.kind == kind:
                    yield path, entry

    folders = ["", *(f"{path}/" for path, _ in islice(look_up("", "dir"), _MOST_FOLDERS))]
    files = (found for folder in folders for found in look_up(folder, "file"))
    return islice((found for found in files if found[1].size <= _LARGEST_SCRIPT), _MOST_FILES)
