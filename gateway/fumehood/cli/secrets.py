"""`fumehood secrets`."""

from typing import Annotated

import typer

from . import show
from .admin import request
from .options import DataDirOption, JsonOption, group, read_secret

app = group("Secrets, kept in secrets.enc.")


@app.command("set")
def set_secret(
    name: str,
    host: Annotated[list[str] | None, typer.Option(help="A host that may be sent it")] = None,
    header: Annotated[str, typer.Option(metavar="NAME", help="Its header")] = "Authorization",
    data_dir: DataDirOption = None,
) -> None:
    """Store the value on stdin."""
    value = read_secret("The value")
    request(data_dir, "PUT", "secrets", name, value=value, hosts=host or [], header=header)
    show.say(f"Stored {name}.")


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
