"""Options that several commands share, and the values that people type for them."""

import getpass
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from ..clock import span_seconds
from ..datadir import DataDir

DataDirOption = Annotated[
    Path | None,
    typer.Option("--data-dir", metavar="DIR", help="The data directory [env: FUMEHOOD_DATA_DIR]"),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON")]


def group(help: str) -> typer.Typer:
    return typer.Typer(
        help=help,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,  # its tracebacks can show local variables
    )


def data_directory(given: Path | None) -> DataDir:
    named = os.environ.get("FUMEHOOD_DATA_DIR")
    return DataDir(given or (Path(named) if named else None))


def seconds(text: str) -> float:
    """Reads `90s`, `10m`, `1h30m`, `90d`, or a bare number of seconds."""
    span = span_seconds(f"{text}s" if text.replace(".", "", 1).isdigit() else text)
    if span is None:
        raise typer.BadParameter(f"{text!r} is not a span of time such as 30s, 10m, 1h30m or 90d")
    return span


def pairs(items: list[str] | None, option: str) -> dict[str, str]:
    if any("=" not in item for item in items or ()):
        raise typer.BadParameter("write it as NAME=VALUE", param_hint=option)
    return dict(item.split("=", 1) for item in items or ())


def read_stdin(what: str) -> str:
    try:
        return sys.stdin.buffer.read().decode("utf-8")
    except UnicodeDecodeError:
        raise typer.BadParameter(f"{what} must be UTF-8 text", param_hint="stdin") from None


def read_secret(what: str) -> str:
    """From stdin, so that it is in no shell history or process list. Outer blanks are dropped."""
    text = getpass.getpass(f"{what}: ") if sys.stdin.isatty() else read_stdin(what)
    if not (text := text.removeprefix("\ufeff").strip()) or "\0" in text:
        raise typer.BadParameter(f"{what} must be UTF-8 text, and not empty", param_hint="stdin")
    return text
