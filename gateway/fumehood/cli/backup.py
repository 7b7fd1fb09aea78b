"""`fumehood backup` and `fumehood restore`."""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import StartError
from . import show
from .admin import request
from .connect import connect, remote
from .options import DataDirOption, data_directory


def backup(
    file: Annotated[Path, typer.Argument(dir_okay=False)], data_dir: DataDirOption = None
) -> None:
    """Write the data directory, as it is at one moment, to a tar. The gateway goes on serving."""
    with connect(data_directory(data_dir), "owner") as client:
        show.save(file, client.download("POST", "/v1/backup"))
    show.say(f"Wrote {file}. It does not hold the master key, which a restore needs.")


def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    data_dir: DataDirOption = None,
) -> None:
    """Unpack a backup into a new data directory, and begin a new log that is linked to the old."""
    from ..backup.restore import restore

    if remote():
        raise StartError("a restore is local; unset FUMEHOOD_URL and FUMEHOOD_TOKEN")
    datadir = data_directory(data_dir)
    old = restore(file, datadir)
    key = request(data_dir, "GET", "status")["log"]["verifier_key"]
    show.say(
        f"Restored {datadir.root}. The old log is intact, with {old.checkpoint.size} records, in "
        f"{datadir.earlier_log(old.verifier.name)}.\nThe new log's key is {key}\n"
        "Keys are as they were at the backup: revoke again any that were revoked since."
    )
