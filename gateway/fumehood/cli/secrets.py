"""`fumehood secrets`."""

from typing import Annotated

import typer

from fumehood_sdk import url_path

from . import show
from .admin import request
from .connect import connect
from .options import DataDirOption, JsonOption, data_directory, group, read_secret

app = group("Secrets, kept in secrets.enc.")


@app.command("set")
def set_secret(
    name: str,
    host: Annotated[list[str] | None, typer.Option(help="A host that may be sent it")] = None,
    no_hosts: Annotated[bool, typer.Option("--no-hosts", help="Clear its hosts")] = False,
    header: Annotated[
        str | None, typer.Option(metavar="NAME", help="Its header, at first Authorization")
    ] = None,
    keep_value: Annotated[
        bool, typer.Option("--keep-value", help="Change only its hosts or its header")
    ] = False,
    data_dir: DataDirOption = None,
) -> None:
    """Store the value on stdin. A secret keeps its hosts and its header unless you give others."""
    if host and no_hosts:
        raise typer.BadParameter("give either --host or --no-hosts")
    hosts = [] if no_hosts else host or None
    has_changes = hosts is not None or header is not None
    if keep_value and not has_changes:
        raise typer.BadParameter("give --host, --no-hosts or --header", param_hint="--keep-value")
    value = None if keep_value else _read_value(has_changes)
    with connect(data_directory(data_dir), "owner") as client:
        body = {"value": value, "hosts": hosts, "header": header}
        client.request("PUT", url_path("v1", "secrets", name), body)
        listed = client.request("GET", "/v1/secrets")["secrets"]
    for secret in (each for each in listed if each["name"] == name):
        allowed = ", ".join(secret["hosts"]) or "none"
        show.say(f"Stored {name}. Allowed hosts: {allowed}. Header: {secret['header']}.")
        if not secret["screened"]:
            show.say("The value is short or repetitive, so a task that holds it is not refused.")


def _read_value(has_changes: bool) -> str:
    try:
        return read_secret("The value")
    except typer.BadParameter as error:
        if has_changes:
            error.message += ". To change only the hosts or the header, add --keep-value"
        raise


@app.command("list")
def list_secrets(wants_json: JsonOption = False, data_dir: DataDirOption = None) -> None:
    """List the names, with the last four characters of each long value."""
    secrets = request(data_dir, "GET", "secrets")["secrets"]
    show.table(secrets, ("name", "last4", "hosts", "header", "updated"), wants_json)


@app.command()
def remove(name: str, data_dir: DataDirOption = None) -> None:
    """Delete a secret."""
    request(data_dir, "DELETE", "secrets", name)
    show.say(f"Removed {name}.")


@app.command()
def rotate_master_key(
    stdin: Annotated[bool, typer.Option("--stdin", help="Read the new key from stdin")] = False,
    data_dir: DataDirOption = None,
) -> None:
    """Encrypt secrets.enc under a new master key."""
    key = read_secret("The new master key") if stdin else None
    done = request(data_dir, "POST", "secrets", "rotate-master-key", key=key)
    if done["file"]:
        show.say(f"The new master key is {done['file']}. Back it up.")
        show.say(f"Delete {done['old_source']} once you keep no backup that needs it.")
    else:
        show.say(
            "secrets.enc now opens with the new key. Before the next start, put it in "
            "FUMEHOOD_MASTER_KEY, FUMEHOOD_MASTER_KEY_FILE or the system keyring."
        )
