"""The `fumehood` command."""

import gc
import io
import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from fumehood_sdk import FumehoodError

from .. import __version__
from ..errors import GatewayError, StartError
from . import exits, show
from .options import DataDirOption, group

_COMMANDS = ("run", "ask", "mcp", "serve", "console", "doctor", "backup", "restore")
_GROUPS = ("keys", "secrets", "policy", "approvals", "audit", "config", "image")


def common(
    data_dir: DataDirOption = None,
    version: Annotated[bool, typer.Option("--version", help="Print the version")] = False,
) -> None:
    if version:
        print(f"fumehood {__version__}")
        raise typer.Exit
    if data_dir:
        os.environ["FUMEHOOD_DATA_DIR"] = str(data_dir)


def _make_app(first_word: str) -> typer.Typer:
    """With just the command that is named, if one is: building them all is slow."""
    app = group("Policy, a signed audit log and a throwaway container for every tool call.")
    app.callback(invoke_without_command=True)(common)
    for name in [first_word] if first_word in _COMMANDS + _GROUPS else _COMMANDS + _GROUPS:
        module = import_module(".backup" if name == "restore" else f".{name}", __package__)
        if name in _GROUPS:
            app.add_typer(module.app, name=name)
        else:
            settings = {"allow_interspersed_args": name != "run"}
            app.command(context_settings=settings)(getattr(module, name))
    return app


def main() -> None:
    gc.set_threshold(20_000)  # imports make many objects, and no garbage
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _make_app("".join(sys.argv[1:2]))(prog_name="fumehood")
    except (FumehoodError, GatewayError, StartError, OSError) as error:
        show.complain(error)
        sys.exit(exits.for_error(getattr(error, "code", "")))
    finally:
        gc.freeze()  # so that leaving takes no collection
