"""`fumehood run`."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from . import exits, job, show
from .connect import connect
from .options import DataDirOption, JsonOption, data_directory, pairs, read_stdin, seconds

if TYPE_CHECKING:
    from fumehood_sdk import Event

_NOT_FOUND = 127


def run(
    command: Annotated[list[str], typer.Argument(metavar="COMMAND")],
    upload: job.Upload = None,
    exclude: job.Exclude = None,
    setup: Annotated[
        str | None,
        typer.Option(
            metavar="COMMAND", help="Runs first, in a shell, and alone gets hosts and secrets"
        ),
    ] = None,
    allow_host: job.AllowHost = None,
    secret: job.Secret = None,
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
    calls: list[dict[str, Any]] = [{"name": "run_command", "arguments": arguments}]
    if setup:
        offline: dict[str, Any] = calls[0] | {"http_allowlist": [], "secrets": []}
        calls = [{"name": "shell_command", "arguments": {"command": setup}}, offline]
    task = {
        "calls": calls,
        "tools": [call["name"] for call in calls],
        "secrets": secret or [],
        "session_id": session,
        "artifacts": artifact or [],
        "env": pairs(env, "--env"),
        "labels": pairs(label, "--label"),
        "sandbox": {
            "image": image,
            "memory_mb": memory,
            "cpus": cpus,
            "http_allowlist": allow_host or [],
        },
        "timeouts": {"tool_ms": milliseconds, "total_ms": milliseconds},
    }
    with connect(data_directory(data_dir), "local") as client:
        body = job.Job(task, upload, exclude, output, receipt).run(
            client, (lambda _: None) if wants_json else partial(_relay, f"call_{len(calls) - 1}")
        )
    if wants_json:
        show.as_json(body)
    code = _conclude(body, keeps_files=bool(artifact or session))
    if code == _NOT_FOUND and " " in command[0]:
        show.complain("run takes words, and has no shell; for one, give: sh -c '...'")
    elif code == _NOT_FOUND and setup:
        show.complain("of what --setup installs, just what is in /workspace carries over")
    raise typer.Exit(code)


def _relay(main_call: str, event: "Event") -> None:
    """What the set-up prints goes to stderr, so that stdout is the command's own."""
    if event.type == "tool_output":
        is_stdout = (event.data["id"], event.data["stream"]) == (main_call, "stdout")
        stream = sys.stdout if is_stdout else sys.stderr
        stream.buffer.write(event.output)
        stream.buffer.flush()


def _conclude(body: dict[str, Any], keeps_files: bool) -> int:
    for call in body["calls"]:
        for refused in call["refused"]:
            show.complain(f"a request was refused: {refused['reason']}")
        for change in call["changes"]:
            if change["change"] == "skipped" and keeps_files:
                show.complain(f"{change['path']} was not kept: {change['reason']}")
    if error := body.get("error"):
        show.complain(error["message"])
        return exits.for_error(error["code"])
    if reason := body["calls"][-1]["reason"]:
        show.complain(reason)
    return exits.for_call(body["calls"][-1])
