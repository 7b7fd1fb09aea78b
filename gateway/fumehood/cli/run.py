"""`fumehood run`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from . import exits, job, show
from .connect import connect
from .options import DataDirOption, JsonOption, data_directory, pairs, read_stdin, seconds

if TYPE_CHECKING:
    from fumehood_sdk import Event


def run(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...")],
    upload: job.Upload = None,
    exclude: job.Exclude = None,
    artifact: job.Artifact = None,
    output: job.Output = Path("."),
    env: job.Env = None,
    label: job.Label = None,
    image: job.Image = "default",
    memory: job.Memory = None,
    cpus: job.Cpus = None,
    timeout: job.Timeout = "10m",
    session: job.Session = None,
    receipt: job.Receipt = None,
    stdin: Annotated[bool, typer.Option("--stdin", "-i", help="Pass stdin on, as text")] = False,
    wants_json: JsonOption = False,
    data_dir: DataDirOption = None,
) -> None:
    """Run a command in a new container, with no network.

    Exits with the command's code, or 124 (timeout), 125 (gateway fault), 126 (denied) or
    137 (out of memory).
    """
    arguments = {"argv": command} | ({"stdin": read_stdin("stdin")} if stdin else {})
    milliseconds = round(seconds(timeout) * 1000)
    task = {
        "calls": [{"name": "run_command", "arguments": arguments}],
        "tools": ["run_command"],
        "session_id": session,
        "artifacts": artifact or [],
        "env": pairs(env, "--env"),
        "labels": pairs(label, "--label"),
        "sandbox": {"image": image, "memory_mb": memory, "cpus": cpus},
        "timeouts": {"tool_ms": milliseconds, "total_ms": milliseconds},
    }
    with connect(data_directory(data_dir), "local") as client:
        body = job.Job(task, upload, exclude, output, receipt).run(
            client, (lambda _: None) if wants_json else _relay
        )
    if wants_json:
        show.as_json(body)
    raise typer.Exit(_conclude(body, keeps_files=bool(artifact or session)))


def _relay(event: "Event") -> None:
    if event.type == "tool_output":
        stream = sys.stdout if event.data["stream"] == "stdout" else sys.stderr
        stream.buffer.write(event.output)
        stream.buffer.flush()


def _conclude(body: dict[str, Any], keeps_files: bool) -> int:
    for call in body["calls"]:
        for change in call["changes"]:
            if change["change"] == "skipped" and keeps_files:
                show.complain(f"{change['path']} was not kept: {change['reason']}")
    if error := body.get("error"):
        show.complain(error["message"])
        return exits.for_error(error["code"])
    if reason := body["calls"][-1]["reason"]:
        show.complain(reason)
    return exits.for_call(body["calls"][-1])
