"""The `fumehood` command."""

import io
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from .. import __version__
from ..errors import GatewayError, StartError
from . import approvals, audit, config, exits, image, keys, policy, secrets, show
from .ask import ask
from .backup import backup, restore
from .console import console
from .doctor import doctor
from .mcp import mcp
from .options import DataDirOption, data_directory, group
from .run import run

app = group("Policy, a signed audit log and a throwaway container for every tool call.")
app.command(context_settings={"allow_interspersed_args": False})(run)
for command in (ask, mcp, console, doctor, backup, restore):
    app.command()(command)
for module in (keys, secrets, policy, approvals, audit, config, image):
    app.add_typer(module.app, name=module.__name__.rpartition(".")[2])


@app.callback(invoke_without_command=True)
def common(
    data_dir: DataDirOption = None,
    version: Annotated[bool, typer.Option("--version", help="Print the version")] = False,
) -> None:
    if version:
        print(f"fumehood {__version__}")
        raise typer.Exit
    if data_dir:
        os.environ["FUMEHOOD_DATA_DIR"] = str(data_dir)


@app.command()
def serve(
    listen: Annotated[str, typer.Option(metavar="HOST:PORT")] = "127.0.0.1:8338",
    tls_cert: Annotated[Path | None, typer.Option(metavar="FILE", help="A PEM chain")] = None,
    tls_key: Annotated[Path | None, typer.Option(metavar="FILE")] = None,
    data_dir: DataDirOption = None,
) -> None:
    """Serve the API, and keep containers ready."""
    from ..server import listeners, serve

    serve.serve(data_directory(data_dir), listeners.Listen(listen, tls_cert, tls_key))


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="fumehood")
    except Exception as error:
        from fumehood_sdk import FumehoodError

        if not isinstance(error, FumehoodError | GatewayError | StartError | OSError):
            raise
        show.complain(error)
        sys.exit(exits.for_error(getattr(error, "code", "")))
