"""`fumehood approvals`."""

from typing import Annotated

import typer

from . import show
from .admin import request
from .options import DataDirOption, JsonOption, group

app = group("Calls and requests that wait for a person.")

Comment = Annotated[str, typer.Option(metavar="TEXT", help="Goes on record")]


@app.command("list")
def list_approvals(wants_json: JsonOption = False, data_dir: DataDirOption = None) -> None:
    """Show what waits, with all that would run or be sent."""
    waiting = request(data_dir, "GET", "approvals")["approvals"]
    if wants_json:
        show.as_json(waiting)
        return
    for approval in waiting:
        show.table([approval], ("approval_id", "key", "expires_at", "reason"), False)
        show.as_json(approval["subject"])
    if not waiting:
        show.say("Nothing is waiting.")


@app.command()
def approve(approval_id: str, comment: Comment = "", data_dir: DataDirOption = None) -> None:
    """Let it go ahead, once."""
    request(data_dir, "POST", "approvals", approval_id, approve=True, comment=comment)
    show.say("Approved.")


@app.command()
def deny(approval_id: str, comment: Comment = "", data_dir: DataDirOption = None) -> None:
    """Refuse it."""
    request(data_dir, "POST", "approvals", approval_id, approve=False, comment=comment)
    show.say("Denied.")
