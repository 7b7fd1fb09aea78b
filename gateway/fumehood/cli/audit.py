"""`fumehood audit`."""

import json
import sys
import time
from pathlib import Path
from typing import Annotated
from urllib.parse import urlencode

import typer

from . import records, show
from .admin import request
from .connect import connect
from .filters import Filters, with_filters
from .options import DataDirOption, JsonOption, data_directory, group
from .verify import verify

app = group("The audit log.")
app.command()(verify)

_PAGE = 1000
_POLL_SECONDS = 0.3


@app.command()
def key(data_dir: DataDirOption = None) -> None:
    """Print the log's public key. Keep it somewhere that the gateway cannot write."""
    print(request(data_dir, "GET", "status")["log"]["verifier_key"])


@app.command()
@with_filters
def search(
    filters: Filters,
    limit: Annotated[int, typer.Option(min=1, max=_PAGE, metavar="N")] = 50,
    before: Annotated[int | None, typer.Option(metavar="SEQ", help="The page before this")] = None,
    wants_json: JsonOption = False,
    data_dir: DataDirOption = None,
) -> None:
    """Show the newest records that meet every filter."""
    with connect(data_directory(data_dir), "owner") as client:
        page = client.request("GET", _url("", filters, limit=limit, before=before))
    found = page["records"][::-1]
    show.table(found if wants_json else list(map(records.row, found)), records.COLUMNS, wants_json)
    if page["next"] is not None:
        show.say(f"There may be earlier ones: add --before {page['next']}")


@app.command()
@with_filters
def tail(filters: Filters, wants_json: JsonOption = False, data_dir: DataDirOption = None) -> None:
    """Show the last ten records that meet every filter, and then each new one."""
    with connect(data_directory(data_dir), "owner") as client:
        page = client.request("GET", _url("", filters, limit=10))
        found, start = page["records"][::-1], page["size"]
        while True:
            for record in found:
                cells = map(show.cell, records.row(record).values())
                print(json.dumps(record) if wants_json else "  ".join(cells), flush=True)
            time.sleep(_POLL_SECONDS * (len(found) < _PAGE))
            page = client.request("GET", _url("", filters, limit=_PAGE, start=start))
            found, start = page["records"], page["next"]


@app.command("show")
def show_task(task: str, wants_json: JsonOption = False, data_dir: DataDirOption = None) -> None:
    """Show a task's timeline, with whole arguments, outputs and file diffs."""
    with connect(data_directory(data_dir), "owner") as client:
        from fumehood_sdk import url_path

        lines = b"".join(
            client.download("GET", url_path("v1", "audit", "tasks", task))
        ).splitlines()
    if wants_json:
        show.as_json([json.loads(line) for line in lines])
    else:
        for line in lines:
            records.print_step(json.loads(line))


@app.command()
@with_filters
def export(
    filters: Filters,
    format: Annotated[
        str, typer.Option(metavar="WORD", help="jsonl, ocsf, csv or bundle")
    ] = "jsonl",
    output: Annotated[Path | None, typer.Option(metavar="FILE", dir_okay=False)] = None,
    extends: Annotated[
        list[int] | None,
        typer.Option(metavar="SIZE", help="In a bundle, prove that it extends that checkpoint"),
    ] = None,
    data_dir: DataDirOption = None,
) -> None:
    """Write every record that meets the filters, oldest first."""
    with connect(data_directory(data_dir), "owner") as client:
        chunks = client.download("GET", _url("/export", filters, format=format, extends=extends))
        if output:
            show.save(output, chunks)
        else:
            sys.stdout.buffer.writelines(chunks)


def _url(path: str, filters: Filters, **more: object) -> str:
    query = {name: value for name, value in (filters | more).items() if value is not None}
    return f"/v1/audit{path}?{urlencode(query, doseq=True, errors='replace')}"
