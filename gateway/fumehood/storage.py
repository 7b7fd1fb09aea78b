"""Opens what a data directory holds, and on first use makes it."""

import os
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files

from fumehood_audit import AuditError, Log, Signer, Verifier, log_exists
from fumehood_secrets import KeySources, Vault, replace_file

from .datadir import DataDir
from .errors import StartError
from .store.database import Database

Say = Callable[[str], None]

_SIGNING_KEY = "log_signing_key"


def open_vault(datadir: DataDir, sources: KeySources, say: Say) -> Vault:
    if datadir.secrets.exists():
        return Vault.open(datadir.secrets, sources)
    if log_exists(datadir.audit):
        raise StartError(
            f"{datadir.secrets} is missing, and with it the keys and the audit log's signing key; "
            "restore it from a backup"
        )
    # The starter policy is written just once: one that is deleted later must not come back.
    datadir.plugins.mkdir(exist_ok=True)
    if not datadir.policy.exists():
        replace_file(datadir.policy, (files(__package__) / "policy/starter.cedar").read_bytes())
    vault = Vault.create(datadir.secrets, sources)
    say(f"Created the data directory {datadir.root}")
    if sources.is_made(vault.key):
        say(f"Made a master key at {vault.key.source}. Back it up: secrets.enc needs it.")
    return vault


async def open_log(datadir: DataDir, vault: Vault, database: Database) -> Log:
    """A log that is gone is never begun again under its key: one key signs one history."""
    origin: dict[str, str] = {}
    if not log_exists(datadir.audit):
        if _SIGNING_KEY in vault.internal:
            origin = _predecessor(datadir, signer_in(vault).verifier)
        vault.set_internal(_SIGNING_KEY, os.urandom(32).hex())
    try:
        log = Log(datadir.audit, signer_in(vault), before_commit=database.sync)
    except AuditError as error:
        raise StartError(
            f"the audit log in {datadir.audit} is damaged: {error}. `fumehood audit verify` says "
            "more. Restore it, or move the folder away to begin a new log under a new key"
        ) from None
    await log.start(**origin)
    return log


def _predecessor(datadir: DataDir, verifier: Verifier) -> dict[str, str]:
    """After a restore, the old log's last checkpoint is there to be named too."""
    fields = {"replaces": str(verifier)}
    with suppress(OSError):
        note = (datadir.earlier_log(verifier.name) / "checkpoint").read_text("utf-8", "replace")
        fields["replaces_checkpoint"] = note
    return fields


def signer_in(vault: Vault) -> Signer:
    return Signer(bytes.fromhex(vault.internal[_SIGNING_KEY]))
