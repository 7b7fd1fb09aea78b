"""Options that several commands share, and the values that people type for them."""

import getpass
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from ..clock import parse_timeout
from ..datadir import DataDir
from ..text import SAVE_AS_UTF8
from .repeats import App, Group

_MOST_SECRET_BYTES = 1 << 20

DataDirOption = Annotated[
    Path | None,
    typer.Option("--data-dir", metavar="DIR", help="The data directory [env: FUMEHOOD_DATA_DIR]"),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON")]


def group(help: str) -> typer.Typer:
    return App(
        cls=Group,
        help=help,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,  # its tracebacks can show local variables
    )


def data_directory(given: Path | None) -> DataDir:
    named = os.environ.get("FUMEHOOD_DATA_DIR")
    return DataDir(given or (Path(named) if named else None))


@contextmanager
def reading(option: str) -> Iterator[None]:
    """Makes a usage error of a `ValueError`."""
    try:
        yield
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint=option) from None


def timeout_seconds(text: str) -> float:
    """A bare number is seconds, as it is for `timeout` and `curl`."""
    with reading("--timeout"):
        return parse_timeout(f"{text}s" if text.replace(".", "", 1).isdigit() else text)


def pairs(items: list[str] | None, option: str) -> dict[str, str]:
    values: dict[str, str] = {}
    for item in items or ():
        name, equals, value = item.partition("=")
        if not (name and equals):
            raise typer.BadParameter("write it as NAME=VALUE", param_hint=option)
        if values.setdefault(name, value) != value:
            raise typer.BadParameter(f"{name!r} was given several values", param_hint=option)
    return values


def read_stdin(what: str) -> str:
    try:
        return sys.stdin.buffer.read().decode("utf-8")
    except UnicodeDecodeError:
        raise typer.BadParameter(f"{what} must be UTF-8 text", param_hint="stdin") from None


def read_secret(what: str) -> str:
    """From stdin, so that it is in no shell history or process list. Outer blanks are dropped."""
    if sys.stdin.isatty():
        text = getpass.getpass(f"{what}: ")
    else:
        text = sys.stdin.buffer.read(_MOST_SECRET_BYTES + 1).decode(errors="replace")
    if len(text.encode(errors="replace")) > _MOST_SECRET_BYTES:
        raise typer.BadParameter(f"{what} is far too long; check what is piped", param_hint="stdin")
    if "\0" in text or "\ufffd" in text:
        raise typer.BadParameter(f"{what} is not text; {SAVE_AS_UTF8}", param_hint="stdin")
    if not (text := text.lstrip("\ufeff").strip()):
        raise typer.BadParameter(f"{what} is empty; pipe it in, or type it", param_hint="stdin")
    return text
