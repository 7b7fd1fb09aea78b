"""`fumehood policy`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..text import printable
from . import exits, records, show
from .admin import request
from .connect import connect
from .filters import Filters, with_filters
from .findings import findings_of
from .options import DataDirOption, JsonOption, data_directory, group

app = group("The Cedar policy, in policy.cedar.")

_Many = list[str] | None


@app.command()
def check(
    file: Annotated[
        Path | None,
        typer.Argument(exists=True, dir_okay=False, help="A draft to check instead"),
    ] = None,
    data_dir: DataDirOption = None,
) -> None:
    """Check the policy and the plugins, and give the file and line of each mistake."""
    if file:
        from .draft import findings_in_draft

        found = findings_in_draft(file, data_directory(data_dir))
    else:
        with connect(data_directory(data_dir), "owner") as client:
            found = findings_of(client)
    for fault in (faults := found["problems"] + found["mistakes"]):
        show.say(fault)
    _warn(found)
    if faults:
        raise typer.Exit(exits.FAILED)
    print(f"The policy is valid: {found['rules']} rule{'s' * (found['rules'] != 1)}.")


@app.command()
def allow(
    tool: Annotated[_Many, typer.Option(metavar="NAME")] = None,
    host: Annotated[_Many, typer.Option(metavar="NAME", help="Requests to this host")] = None,
    method: Annotated[_Many, typer.Option(metavar="WORD", help="With this method")] = None,
    secret: Annotated[_Many, typer.Option(metavar="NAME", help="Use of this secret")] = None,
    key: Annotated[_Many, typer.Option(metavar="NAME", help="For this key")] = None,
    role: Annotated[_Many, typer.Option(metavar="NAME", help="Or all in this role")] = None,
    image: Annotated[_Many, typer.Option(metavar="NAME", help="Just in this image")] = None,
    scope: Annotated[
        _Many, typer.Option(metavar="WORD", help="`call`, the default; or `task`, for either scope")
    ] = None,
    path: Annotated[_Many, typer.Option(metavar="GLOB", help="For a file tool or a host")] = None,
    program: Annotated[_Many, typer.Option(metavar="NAME", help="For run_command")] = None,
    data_dir: DataDirOption = None,
) -> None:
    """Add rules that permit tools, hosts or secrets, and print them. Options can be repeated."""
    options = {"tool": tool, "key": key, "role": role, "image": image, "scope": scope, "path": path}
    options |= {"program": program, "host": host, "method": method, "secret": secret}
    answer = request(data_dir, "POST", "policy", "allow", **_given(options))
    print(answer["rule"], end="")
    _warn(answer)


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _warn(answer: dict[str, Any]) -> None:
    for warning in answer["warnings"]:
        show.say(f"warning: {warning}")


@app.command()
def explain(
    tool: Annotated[str, typer.Option(metavar="NAME")],
    key: Annotated[str, typer.Option(metavar="NAME")] = "local",
    arguments: Annotated[str | None, typer.Option(metavar="JSON")] = None,
    image: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    scope: Annotated[str | None, typer.Option(metavar="WORD", help="call or task")] = None,
    env: Annotated[_Many, typer.Option(metavar="NAME", help="A variable that is set")] = None,
    secret: Annotated[_Many, typer.Option(metavar="NAME", help="A secret that is used")] = None,
    url: Annotated[
        str | None, typer.Option("--url", metavar="URL", help="Ask about this request instead")
    ] = None,
    method: Annotated[
        str | None, typer.Option(metavar="WORD", help="Of the request; GET by default")
    ] = None,
    wants_json: JsonOption = False,
    data_dir: DataDirOption = None,
) -> None:
    """Say which rules would decide a call or a request. Exits 0 if it would be allowed."""
    from ..parsing import parse_json

    call = _given({"image": image, "scope": scope, "env": env})
    if url is not None and call:
        message = "no rule sees it in a request; ask about the call without --url"
        raise typer.BadParameter(message, param_hint=f"--{next(iter(call))}")
    if not url and (method is not None or url is not None):
        raise typer.BadParameter("give the URL of the request", param_hint="--url")
    if env:  # a rule sees just the names
        call["env"] = [variable.partition("=")[0] for variable in env]
    try:
        call["arguments"] = parse_json(arguments.encode()) if arguments is not None else {}
    except ValueError as error:
        raise typer.BadParameter(f"it is not JSON: {error}", param_hint="--arguments") from None
    call |= _given({"key": key, "tool": tool, "secrets": secret, "url": url, "method": method})
    answer = request(data_dir, "POST", "policy", "explain", **call)
    if wants_json:
        show.as_json(answer)
    else:
        print(printable(": ".join(filter(None, [answer["decision"], answer["reason"]]))))
        for rule in answer["rules"]:
            text = rule["text"].replace("\r\n", "\n")
            print(printable(f"\n// policy.cedar:{rule['line']}\n{text}", keep="\n\t"))
    raise typer.Exit(0 if answer["decision"] == "allow" else exits.DENIED)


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
