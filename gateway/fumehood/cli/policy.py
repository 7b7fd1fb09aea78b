"""`fumehood policy`."""

import json
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import unquote, urlsplit

import typer

from ..text import printable
from . import exits, records, show
from .admin import request
from .connect import remote
from .filters import Filters, with_filters
from .options import DataDirOption, JsonOption, data_directory, group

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
    tool: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    host: Annotated[str | None, typer.Option(metavar="NAME", help="Requests to this host")] = None,
    method: Annotated[str | None, typer.Option(metavar="WORD", help="With this method")] = None,
    secret: Annotated[str | None, typer.Option(metavar="NAME", help="Use of this secret")] = None,
    key: Annotated[str | None, typer.Option(metavar="NAME", help="For this key")] = None,
    role: Annotated[str | None, typer.Option(metavar="NAME", help="Or all in this role")] = None,
    image: Annotated[str | None, typer.Option(metavar="NAME", help="Just in this image")] = None,
    scope: Annotated[str, typer.Option(help="With `task`, in either scope")] = "call",
    path: Annotated[
        str | None, typer.Option(metavar="GLOB", help="For a file tool or a host")
    ] = None,
    program: Annotated[str | None, typer.Option(metavar="NAME", help="For run_command")] = None,
    data_dir: DataDirOption = None,
) -> None:
    """Add a rule that permits a tool, a host or a secret, and print it."""
    permit = {"key": key, "role": role, "image": image, "path": path, "program": program}
    permit |= {"host": host, "method": method, "secret": secret}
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


@app.command()
def explain(
    tool: Annotated[str, typer.Option(metavar="NAME")],
    key: Annotated[str, typer.Option(metavar="NAME")] = "local",
    arguments: Annotated[str, typer.Option(metavar="JSON")] = "{}",
    image: Annotated[str, typer.Option(metavar="NAME")] = "default",
    scope: Annotated[str, typer.Option(metavar="WORD")] = "call",
    env: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A variable that is set")
    ] = None,
    secret: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A secret that is used")
    ] = None,
    url: Annotated[
        str | None, typer.Option("--url", metavar="URL", help="Ask about this request instead")
    ] = None,
    method: Annotated[str, typer.Option(metavar="WORD", help="Of the request")] = "GET",
    wants_json: JsonOption = False,
    data_dir: DataDirOption = None,
) -> None:
    """Say which rules would decide a call or a request. Exits 0 if it would be allowed."""
    try:
        call = {"key": key, "tool": tool, "arguments": json.loads(arguments), "env": env or []}
    except ValueError as error:
        raise typer.BadParameter(f"it is not JSON: {error}", param_hint="--arguments") from None
    call |= {"secrets": secret or [], "method": method, **(_locate(url) if url else {})}
    answer = request(data_dir, "POST", "policy", "explain", image=image, scope=scope, **call)
    if wants_json:
        show.as_json(answer)
    else:
        print(printable(": ".join(filter(None, [answer["decision"], answer["reason"]]))))
        for rule in answer["rules"]:
            print(printable(f"\n// policy.cedar:{rule['line']}\n{rule['text']}", keep="\n\r\t"))
    raise typer.Exit(0 if answer["decision"] == "allow" else exits.DENIED)


def _locate(text: str) -> dict[str, Any]:
    try:
        url = urlsplit(text)
        if not url.hostname:
            raise ValueError("give a URL such as https://example.com/path")
        origin = {"scheme": url.scheme, "host": url.hostname, "port": url.port}
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--url") from None
    return origin | {"path": unquote(url.path) or "/", "query": url.query}


@app.command()
@with_filters
def replay(
    filters: Filters,
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, metavar="NEW.cedar")],
    wants_json: JsonOption = False,
    data_dir: DataDirOption = None,
) -> None:
    """List the recorded calls and requests that a draft policy would decide otherwise."""
    try:
        policy = file.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise typer.BadParameter(f"{file} is not UTF-8; save it as UTF-8") from None
    answer = request(data_dir, "POST", "policy", "replay", policy=policy, **filters)
    if wants_json:
        show.as_json(answer)
        return
    rows = [
        records.row(change["record"])
        | {
            "was": change["was"],
            "would_be": change["decision"],
            "rules": change["rules"],
        }
        for change in answer["changes"]
    ]
    if rows:
        show.table(rows, ("seq", "time", "key", "was", "would_be", "rules", "detail"), False)
    total = answer["calls"] + answer["requests"]
    print(f"{answer['changed']} of {total} recorded calls and requests would change.")
    _mention_unknown(answer)


@app.command()
@with_filters
def suggest(filters: Filters, data_dir: DataDirOption = None) -> None:
    """Draft narrow rules that cover the allowed work of --key. Nothing is changed."""
    if "key" not in filters:
        raise typer.BadParameter("name the key whose work is to be covered", param_hint="--key")
    answer = request(data_dir, "POST", "policy", "suggest", **filters)
    print(answer["policy"] or "// No recorded call meets these filters.\n", end="")
    _mention_unknown(answer)


def _mention_unknown(answer: dict[str, Any]) -> None:
    if answer["unknown"]:
        show.say(f"{answer['unknown']} more cannot be asked again, and were left out.")
