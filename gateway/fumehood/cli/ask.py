"""`fumehood ask`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..text import clip, printable
from . import exits, job, show
from .connect import connect
from .options import DataDirOption, JsonOption, data_directory, pairs, timeout_seconds

if TYPE_CHECKING:
    from fumehood_sdk import Event

# Python counts wide and no-break spaces, and the joiners of Persian and of emoji, as unprintable.
_PART_OF_PROSE = "\n\t\xa0\u2009\u202f\u3000\u200c\u200d"


def ask(
    text: Annotated[str, typer.Argument(metavar="TEXT")],
    tool: job.Tool = None,
    upload: job.Upload = None,
    exclude: job.Exclude = None,
    artifact: job.Artifact = None,
    output: job.Output = Path("."),
    allow_host: job.AllowHost = None,
    secret: job.Secret = None,
    label: job.Label = None,
    image: job.Image = "default",
    timeout: job.Timeout = "10m",
    session: job.Session = None,
    receipt: job.Receipt = None,
    wants_json: JsonOption = False,
    data_dir: DataDirOption = None,
) -> None:
    """Have the model work on a task. What it says goes to stdout, and its calls to stderr."""
    task = {
        "input": text,
        "tools": tool,
        "session_id": session,
        "artifacts": artifact or [],
        "labels": pairs(label, "--label"),
        "secrets": secret or [],
        "sandbox": {"image": image, "http_allowlist": allow_host or []},
        "timeouts": {"total_ms": round(timeout_seconds(timeout) * 1000)},
    }
    with connect(data_directory(data_dir), "local") as client:
        body = job.Job(task, upload, exclude, output, receipt).run(
            client, (lambda _: None) if wants_json else _Transcript().add
        )
    if wants_json:
        show.as_json(body)
    if error := body.get("error"):
        show.complain(error["message"])
        raise typer.Exit(exits.for_error(error["code"]))


class _Transcript:
    def __init__(self) -> None:
        self._open_line: str | None = None

    def add(self, event: "Event") -> None:
        data = event.data
        if event.type in ("token", "thought", "tool_output"):
            self._write(event.type, data["text"])
        elif event.type == "tool_call":
            arguments = clip(json.dumps(data["arguments"], ensure_ascii=False), 500)
            self._write("call", f"→ {data['name']} {arguments}\n")
        elif event.type == "tool_result":
            code = f"exit code {data['exit_code']}" if data["exit_code"] else None
            detail = data["reason"] or code or f"{data['duration_ms']:g} ms"
            self._write("call", f"← {data['status']}: {detail}\n")
        elif event.type in ("final", "error"):
            self._write("end", "")

    def _write(self, kind: str, text: str) -> None:
        if self._open_line not in (None, kind):
            _print(self._open_line, "\n")
        _print(kind, printable(text.replace("\r\n", "\n"), keep=_PART_OF_PROSE))
        self._open_line = None if text.endswith("\n") or not text else kind


def _print(kind: str | None, text: str) -> None:
    is_aside = kind != "token"
    typer.secho(text, nl=False, err=is_aside, bold=kind == "call", dim=is_aside and kind != "call")
