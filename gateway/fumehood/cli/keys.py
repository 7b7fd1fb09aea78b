"""`fumehood keys`."""

from typing import Annotated, Any

import typer

from ..clock import parse_span, parse_timeout
from . import show
from .admin import request
from .options import DataDirOption, JsonOption, group, read_secret, reading

app = group("Keys: who may submit, audit, approve or administer.")

Expires = Annotated[str | None, typer.Option(metavar="SPAN", help="Such as 90d")]
_COLUMNS = ("name", "roles", "state", "access_key", "expires")


@app.command()
def create(
    name: str,
    role: Annotated[list[str], typer.Option(help="submitter, auditor, approver or admin")],
    expires: Expires = None,
    wants_json: JsonOption = False,
    data_dir: DataDirOption = None,
) -> None:
    """Make a key, and print its token once."""
    lifetime = _lifetime(expires)
    key = request(data_dir, "POST", "keys", name=name, roles=role, expires_in_seconds=lifetime)
    _reveal(key, wants_json)


@app.command("list")
def list_keys(wants_json: JsonOption = False, data_dir: DataDirOption = None) -> None:
    """List the keys, revoked ones too."""
    show.table(request(data_dir, "GET", "keys")["keys"], _COLUMNS, wants_json)


@app.command()
def rotate(
    name: str,
    grace: Annotated[str, typer.Option(metavar="SPAN", help="How long the old one works")] = "0s",
    expires: Expires = None,
    wants_json: JsonOption = False,
    data_dir: DataDirOption = None,
) -> None:
    """Give a key a new token."""
    with reading("--grace"):
        grace_seconds = 0 if grace == "0" else parse_span(grace)
    body = {"grace_seconds": grace_seconds, "expires_in_seconds": _lifetime(expires)}
    _reveal(request(data_dir, "POST", "keys", name, "rotate", **body), wants_json)


@app.command()
def revoke(name: str, data_dir: DataDirOption = None) -> None:
    """End a key and its running tasks, for good."""
    request(data_dir, "DELETE", "keys", name)
    show.say(f"Revoked {name}.")


@app.command()
def identify(wants_json: JsonOption = False, data_dir: DataDirOption = None) -> None:
    """Name the key behind the token on stdin, even a revoked one."""
    key = request(data_dir, "POST", "keys", "identify", token=read_secret("The token"))
    show.as_json(key) if wants_json else show.table([key], _COLUMNS, False)


def _lifetime(expires: str | None) -> float | None:
    with reading("--expires"):
        return None if expires is None else parse_timeout(expires)


def _reveal(key: dict[str, Any], wants_json: bool) -> None:
    if wants_json:
        show.as_json(key)
        return
    until = f", good until {key['expires']}" if key["expires"] else ""
    show.say(f"The credential of {key['name']}{until}. It is not shown again.")
    for field in ("token", "access_key", "secret_key"):
        print(f"{field + ':':12}{key[field]}")
