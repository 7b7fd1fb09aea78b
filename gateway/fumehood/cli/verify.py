"""`fumehood audit verify`."""

import json
import os
from contextlib import suppress
from io import BufferedReader, TextIOWrapper
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..text import SAVE_AS_UTF8, well_formed
from . import exits, show
from .connect import remote
from .options import DataDirOption, data_directory

if TYPE_CHECKING:
    from fumehood_audit import Receipt, Verifier


def _kept(help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        metavar="FILE", exists=True, dir_okay=False, help=help
    )
    return option


def verify(
    place: Annotated[Path | None, typer.Argument(metavar="DIR", help="Or a bundle")] = None,
    key: Annotated[
        str | None, typer.Option(metavar="VKEY", help="What `audit key` printed, or its file")
    ] = None,
    receipt: Annotated[list[Path] | None, _kept("A receipt that the log must hold")] = None,
    checkpoint: Annotated[list[Path] | None, _kept("A checkpoint that it must extend")] = None,
    data_dir: DataDirOption = None,
) -> None:
    """Check a log's folder, or a bundle, offline. Exits 0 only if it is intact."""
    import fumehood_audit as audit
    from fumehood_audit.bundle import verify_bundle

    if not place and remote():
        raise typer.BadParameter(
            "verifying is offline; give a copy of that gateway's log, or a bundle"
        )
    place = place or data_directory(data_dir).audit
    if audit.log_exists(place / "audit"):
        place /= "audit"
    try:
        pinned = None if key is None else _read_key(key)
        receipts = [_read_receipt(path) for path in receipt or ()]
        notes = [_read_note(path) for path in checkpoint or ()]
        if place.is_file():
            with _open_text(place) as lines:
                verified, count = verify_bundle(lines, pinned, receipts, notes)
            finding = f"The bundle is intact: {count} records from a log of"
        else:
            verified, finding = audit.verify(place, pinned, receipts, notes), "The log is intact:"
    except audit.VerificationError as error:
        show.complain(f"not verified: {error}")
        raise typer.Exit(exits.FAILED) from None
    print(f"{finding} {verified.checkpoint.size} records, signed by {verified.verifier}")
    if receipt or checkpoint:
        print("The log holds all that the given receipts and checkpoints cover.")
    if key is None:
        print("No key was pinned, so a log that was replaced whole would pass too. Give --key.")


def _open_text(path: Path) -> BufferedReader:
    from fumehood_audit import VerificationError

    file = path.open("rb")
    if b"\0" in file.peek(4)[:4]:
        file.close()
        raise VerificationError(f"{path} is not UTF-8; {SAVE_AS_UTF8}")
    return file


def _read_text(path: Path) -> str:
    with TextIOWrapper(_open_text(path), "utf-8-sig", errors="replace") as file:
        return file.read()


def _read_key(given: str) -> "Verifier":
    """A key is never taken for a path: the evidence could come with a file of that name."""
    from fumehood_audit import VerificationError, Verifier

    try:
        return Verifier.parse(well_formed(given).lstrip("\ufeff"))
    except VerificationError:
        if "+" in given or not os.path.isfile(given):
            raise
    return Verifier.parse(_read_text(Path(given)))


def _read_note(path: Path) -> str:
    """Takes a copy of `audit/checkpoint`, or the JSON in which one was forwarded."""
    text = _read_text(path).strip()
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        return str(json.loads(text)["checkpoint"])
    return f"{text}\n"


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
