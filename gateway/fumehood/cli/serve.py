"""`fumehood serve`."""

from pathlib import Path
from typing import Annotated

import typer

from .options import DataDirOption, data_directory


def serve(
    listen: Annotated[str, typer.Option(metavar="HOST:PORT")] = "127.0.0.1:8338",
    tls_cert: Annotated[Path | None, typer.Option(metavar="FILE", help="A PEM chain")] = None,
    tls_key: Annotated[Path | None, typer.Option(metavar="FILE")] = None,
    data_dir: DataDirOption = None,
) -> None:
    """Serve the API, and keep containers ready."""
    from ..server import listeners, serve

    serve.serve(data_directory(data_dir), listeners.Listen(listen, tls_cert, tls_key))
