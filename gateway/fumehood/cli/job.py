"""What `run` and `ask` share: a task's options, its files going in, and its results coming out."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from . import show

if TYPE_CHECKING:
    from fumehood_sdk import AgentClient, Event
    from fumehood_sdk.upload import Selection

_MOST_UPLOADS = 64  # in one task
_MOST_NAMES = 5
_MOST_KEPT = 20

Tool = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="A tool that it may use [default: tasks.default_tools]"),
]
Upload = Annotated[
    list[Path] | None,
    typer.Option(metavar="PATH", exists=True, help="Copy a folder's contents, or a file, in"),
]
Exclude = Annotated[
    list[str] | None, typer.Option(metavar="GLOB", help="Leave out more than git does")
]
Artifact = Annotated[list[str] | None, typer.Option(metavar="GLOB", help="Bring these files back")]
Output = Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="Where artifacts go")]
AllowHost = Annotated[list[str] | None, typer.Option(metavar="HOST", help="Let it reach this")]
Secret = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Let it use this secret")]
Env = Annotated[list[str] | None, typer.Option(metavar="K=V", help="Set a variable in the sandbox")]
Label = Annotated[list[str] | None, typer.Option(metavar="K=V", help="Label the task's record")]
Image = Annotated[str, typer.Option(metavar="NAME", help="One of sandbox.images")]
Memory = Annotated[int | None, typer.Option(metavar="MB", help="The workspace gets half of it")]
Cpus = Annotated[float | None, typer.Option(metavar="N")]
Timeout = Annotated[str, typer.Option(metavar="SPAN", help="Such as 30s or 1h")]
Session = Annotated[
    str | None, typer.Option(metavar="ID", help="Keep the workspace under this name")
]
Receipt = Annotated[
    Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Save the audit log's receipt")
]


@dataclass(frozen=True)
class Job:
    task: dict[str, Any]
    upload: list[Path] | None
    exclude: list[str] | None
    output: Path
    receipt: Path | None

    def run(self, client: "AgentClient", on_event: Callable[["Event"], None]) -> dict[str, Any]:
        """Returns what `/run` would have answered."""
        from ..tasks.fold import fold

        events = []
        for event in client.stream(**self.task, upload=self._send_files(client)):
            if event.type == "progress":
                show.say(event.data["text"])
            if event.type == "approval_required":
                command = f"fumehood approvals approve {event.data['approval_id']}"
                show.note(f"{event.data['reason']}. Another person can run: {command}")
            on_event(event)
            if event.type not in ("tool_output", "token", "thought"):
                events.append((event.id, event.type, event.data))
        body = fold(events)
        if self.receipt and body["receipt"]:
            self.receipt.parent.mkdir(parents=True, exist_ok=True)
            self.receipt.write_text(json.dumps(body["receipt"], indent=2) + "\n")
        if "artifacts" in body and body["calls"]:
            self._fetch_artifacts(client, body["task_id"])
        return body

    def _send_files(self, client: "AgentClient") -> list[str] | None:
        if not (self.upload or self.exclude):
            return None
        selections = self._select(self.upload or [], self.exclude or [])
        skipped = [name for selection in selections for name in selection.skipped]
        _list("not uploaded, as it is no plain file or its name is not UTF-8", skipped)
        size = sum(selection.size for selection in selections)
        with show.progress_bar("Uploading", size) as progress:
            return [client.upload(selection, progress) for selection in selections]

    def _select(self, paths: list[Path], exclude: list[str]) -> "list[Selection]":
        from fumehood_sdk.upload import ExcludeError, select

        if exclude and not any(path.is_dir() for path in paths):
            raise typer.BadParameter("it needs --upload with a folder", param_hint="--exclude")
        if len(paths) > _MOST_UPLOADS:
            problem = f"give at most {_MOST_UPLOADS} paths, or the folder that holds them"
            raise typer.BadParameter(problem, param_hint="--upload")
        try:
            return [select([path], exclude) for path in paths]
        except ExcludeError as error:
            raise typer.BadParameter(str(error), param_hint="--exclude") from None

    def _fetch_artifacts(self, client: "AgentClient", task_id: str) -> None:
        with show.progress_bar("Downloading", None) as progress:
            saved = client.save_artifacts(task_id, self.output, progress)
        root = self.output.resolve()

        def shown(path: Path) -> str:
            return str(self.output / path.relative_to(root))

        _list("wrote", [shown(path) for path in saved.files + saved.links])
        _list(
            "left alone, as the sandbox has no change to it",
            [shown(path) for path in saved.unchanged],
        )
        for local, copy in list(saved.beside.items())[:_MOST_KEPT]:
            show.note(f"kept your {shown(local)} as it is; the sandbox's version is {shown(copy)}")
        if len(saved.beside) > _MOST_KEPT:
            more = len(saved.beside) - _MOST_KEPT
            show.note(
                f"kept {more:,} more; each has the sandbox's version beside it, as *.fumehood*"
            )
        _list(f"not saved, as it is not safe to put in {self.output}", saved.skipped)
        if not any(vars(saved).values()):
            show.note(f"no file matches --artifact {' '.join(self.task['artifacts'])}")


def _list(what: str, names: Sequence[str]) -> None:
    """One line, however many there are."""
    if names:
        more = f" and {len(names) - _MOST_NAMES:,} more" if names[_MOST_NAMES:] else ""
        show.note(f"{what}: {', '.join(names[:_MOST_NAMES])}{more}")
