"""`fumehood policy`."""

from pathlib import Path
from typing import Annotated

import typer

from . import exits, show
from .admin import request
from .connect import remote
from .options import DataDirOption, data_directory, group

app = group("The Cedar policy, in policy.cedar.")


@app.command()
def check(
    file: Annotated[
        Path | None,
        typer.Argument(exists=True, dir_okay=False, help="A draft to check instead"),
    ] = None,
    data_dir: DataDirOption = None,
) -> None:
    """Check the policy and the plugins, and give the file and line of each problem."""
    if file:
        problems, rules = _check_draft(file, data_dir)
    else:
        policy = request(data_dir, "GET", "status")["policy"]
        problems, rules = policy["problems"], policy["rules"]
    for problem in problems:
        show.say(problem)
    if problems:
        raise typer.Exit(exits.FAILED)
    print(f"The policy is valid: {rules} rule{'s' * (rules != 1)}.")


@app.command()
def allow(
    tool: Annotated[str, typer.Option(metavar="NAME")],
    key: Annotated[str | None, typer.Option(metavar="NAME", help="For this key")] = None,
    role: Annotated[str | None, typer.Option(metavar="NAME", help="Or all in this role")] = None,
    image: Annotated[str | None, typer.Option(metavar="NAME", help="Just in this image")] = None,
    scope: Annotated[str, typer.Option(help="With `task`, in either scope")] = "call",
    path: Annotated[str | None, typer.Option(metavar="GLOB", help="For the file tools")] = None,
    program: Annotated[str | None, typer.Option(metavar="NAME", help="For run_command")] = None,
    data_dir: DataDirOption = None,
) -> None:
    """Add a rule that permits a tool, and print it."""
    permit = {"key": key, "role": role, "image": image, "path": path, "program": program}
    print(
        request(data_dir, "POST", "policy", "allow", tool=tool, scope=scope, **permit)["rule"],
        end="",
    )


def _check_draft(file: Path, data_dir: Path | None) -> tuple[list[str], int]:
    """Needs no gateway. The tools are the built-in ones, and the local data directory's plugins."""
    from ..policy import PolicyError
    from ..rules import Snapshot, read_files
    from ..rules.files import POLICY

    datadir = data_directory(data_dir)
    try:
        files = read_files(datadir) if datadir.policy.exists() and not remote() else {}
    except PolicyError as error:
        return error.problems, 0
    snapshot = Snapshot.compile(files | {POLICY: file.read_bytes()})
    problems = [problem.replace(f"{POLICY}:", f"{file}:", 1) for problem in snapshot.problems]
    return problems, len(snapshot.policy.rules) if snapshot.policy else 0
