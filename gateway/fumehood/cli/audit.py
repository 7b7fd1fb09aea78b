"""`fumehood audit`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from . import exits, show
from .admin import request
from .options import DataDirOption, data_directory, group

if TYPE_CHECKING:
    from fumehood_audit import Receipt

app = group("The audit log.")


def _kept(help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        metavar="FILE", exists=True, dir_okay=False, help=help
    )
    return option


@app.command()
def verify(
    directory: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="A log's folder")
    ] = None,
    key: Annotated[str | None, typer.Option(metavar="VKEY", help="From `audit key`")] = None,
    receipt: Annotated[list[Path] | None, _kept("A receipt that the log must hold")] = None,
    checkpoint: Annotated[list[Path] | None, _kept("A checkpoint that it must extend")] = None,
    data_dir: DataDirOption = None,
) -> None:
    """Check a log, offline. Exits 0 only if it is intact."""
    import fumehood_audit as audit

    directory = directory or data_directory(data_dir).audit
    if audit.log_exists(directory / "audit"):
        directory /= "audit"
    try:
        verified = audit.verify(
            directory,
            None if key is None else audit.Verifier.parse(key),
            [_read_receipt(path) for path in receipt or ()],
            [_read_text(path).strip() + "\n" for path in checkpoint or ()],
        )
    except audit.VerificationError as error:
        show.complain(f"not verified: {error}")
        raise typer.Exit(exits.FAILED) from None
    print(f"The log is intact: {verified.checkpoint.size} records, signed by {verified.verifier}")
    if receipt or checkpoint:
        print("It holds all that the given receipts and checkpoints cover.")
    if key is None:
        print("No key was pinned, so a log that was replaced whole would pass too. Give --key.")


@app.command()
def key(data_dir: DataDirOption = None) -> None:
    """Print the log's public key. Keep it somewhere that the gateway cannot write."""
    print(request(data_dir, "GET", "status")["log"]["verifier_key"])


def _read_text(path: Path) -> str:
    return path.read_text("utf-8-sig", errors="replace")


def _read_receipt(path: Path) -> "Receipt":
    """Takes the `receipt` of an answer from `/run`, or the whole answer."""
    from fumehood_audit import Receipt, VerificationError

    try:
        body = json.loads(_read_text(path))
        fields = body.get("receipt", body)
        return Receipt(str(fields["record"]), str(fields["proof"]))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        message = f"{path} is not a receipt: JSON in UTF-8, with `record` and `proof`"
        raise VerificationError(message) from None
