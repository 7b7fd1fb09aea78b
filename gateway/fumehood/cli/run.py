"""`fumehood run`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer

from . import exits, job, show
from .connect import connect
from .options import DataDirOption, JsonOption, data_directory, pairs, read_stdin, timeout_seconds
from .relay import Relay

_NOT_FOUND = 127


def run(
    command: Annotated[list[str], typer.Argument(metavar="COMMAND")],
    upload: job.Upload = None,
    exclude: job.Exclude = None,
    setup: Annotated[
        list[str] | None,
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
    milliseconds = round(timeout_seconds(timeout) * 1000)
    calls: list[dict[str, Any]] = [
        {"name": "shell_command", "arguments": {"command": step}} for step in setup or () if step
    ]
    offline: dict[str, Any] = {"http_allowlist": [], "secrets": []} if calls else {}
    calls.append({"name": "run_command", "arguments": arguments, **offline})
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
    relay = Relay(main_call=f"call_{len(calls) - 1}")
    with connect(data_directory(data_dir), "local") as client, closing(relay):
        body = job.Job(task, upload, exclude, output, receipt).run(
            client, (lambda _: None) if wants_json else relay.add
        )
    if wants_json:
        show.as_json(body)
    code = _conclude(body, keeps_files=bool(artifact or session))
    if code == _NOT_FOUND and " " in command[0]:
        show.complain("run takes words, and has no shell; for one, give: sh -c '...'")
    raise typer.Exit(code)


def _conclude(body: dict[str, Any], keeps_files: bool) -> int:
    for call in body["calls"]:
        for refused in call["refused"]:
            show.note(f"a request was refused: {refused['reason']}")
        for change in call["changes"]:
            if change["change"] == "skipped" and keeps_files:
                show.note(f"{change['path']} was not kept: {change['reason']}")
    if error := body.get("error"):
        show.complain(error["message"])
        return exits.for_error(error["code"])
    if reason := body["calls"][-1]["reason"]:
        show.complain(reason)
    return exits.for_call(body["calls"][-1])
