"""`fumehood config`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import GatewayError
from ..text import nearest, printable
from . import show
from .admin import request
from .options import DataDirOption, JsonOption, group

app = group("Settings, kept in fumehood.toml.")


@app.command()
def get(
    key: Annotated[str, typer.Argument(help="A setting or a section; all by default")] = "",
    wants_json: JsonOption = False,
    data_dir: DataDirOption = None,
) -> None:
    """Print the settings in force."""
    settings = dict(_flatten(request(data_dir, "GET", "config")))
    chosen = {n: value for n, value in settings.items() if not key or f"{n}.".startswith(f"{key}.")}
    if not chosen:
        raise GatewayError("invalid_request", f"{key} is not a setting{nearest(key, settings)}")
    if wants_json:
        show.as_json(chosen.get(key, chosen))
    elif isinstance(chosen.get(key), str):
        print(printable(chosen[key], keep="\n"))
    else:
        for name, value in chosen.items():
            text = json.dumps(value, ensure_ascii=False)
            print(printable(text if name == key else f"{name} = {text}"))


@app.command("set")
def set_value(key: str, value: str, data_dir: DataDirOption = None) -> None:
    """Change a setting. Give a list with commas, or as JSON."""
    _change(data_dir, key, value)


@app.command()
def unset(key: str, data_dir: DataDirOption = None) -> None:
    """Restore a setting's default."""
    _change(data_dir, key, None)


def _change(data_dir: Path | None, key: str, value: str | None) -> None:
    change = request(data_dir, "PUT", "config", key, value=value)
    when = " (from the gateway's next start)" if change["needs_restart"] else ""
    show.say(f"{key} = {json.dumps(change['value'], ensure_ascii=False)}{when}")


def _flatten(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, dict) and value:
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
