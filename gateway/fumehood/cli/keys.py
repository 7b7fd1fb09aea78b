"""`fumehood keys`."""

from typing import Annotated, Any

import typer

from . import show
from .admin import request
from .options import DataDirOption, JsonOption, group, read_secret, seconds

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
    lifetime = seconds(expires) if expires else None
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
    body = {"grace_seconds": seconds(grace), "expires_in_seconds": expires and seconds(expires)}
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


def _reveal(key: dict[str, Any], wants_json: bool) -> None:
    if wants_json:
        show.as_json(key)
        return
    show.say(f"The credential of {key['name']}. It is not shown again.")
    for field in ("token", "access_key", "secret_key"):
        print(f"{field + ':':12}{key[field]}")
