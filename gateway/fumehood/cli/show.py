"""What the commands print. Text from outside is shown as text, and cannot drive a terminal."""

import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..text import printable


def say(message: str) -> None:
    print(printable(message, keep="\n"), file=sys.stderr)


def complain(message: object) -> None:
    say(f"fumehood: {message}")


def note(message: str) -> None:
    """One line, so that a file's name cannot add another."""
    complain(printable(message))


def as_json(value: object) -> None:
    text = json.dumps(value, ensure_ascii=False, indent=2)
    if not text.replace("\n", "").isprintable():
        text = json.dumps(value, indent=2)
    print(text)


def table(rows: Sequence[Mapping[str, Any]], columns: Sequence[str], wants_json: bool) -> None:
    if wants_json:
        as_json(rows)
        return
    cells = [[name.upper().replace("_", " ") for name in columns]]
    cells += [[cell(row[name]) for name in columns] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for line in cells:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def cell(value: object) -> str:
    text = ",".join(map(str, value)) if isinstance(value, list) else str(value or "")
    return printable(text) or "-"


def save(path: Path, chunks: Iterable[bytes]) -> None:
    """A private file, which appears only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(
        dir=path.parent, prefix=f".{path.name}.", delete=False
    ) as draft:
        try:
            with progress_bar("Downloading", None) as progress:
                for chunk in chunks:
                    progress(draft.write(chunk))
            draft.flush()
            os.fsync(draft.fileno())
            os.replace(draft.name, path)
        finally:
            Path(draft.name).unlink(missing_ok=True)


@contextmanager
def progress_bar(label: str, total: int | None) -> Iterator[Callable[[int], object]]:
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TransferSpeedColumn

    columns = (label, BarColumn(), DownloadColumn(), TransferSpeedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=total)
        yield lambda size: bar.advance(task, size)
