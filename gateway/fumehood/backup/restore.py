"""Unpacks a backup into an empty data directory, once all of it has been checked."""

import json
import os
import sqlite3
import tarfile
import tempfile
from contextlib import closing
from hashlib import file_digest
from pathlib import Path

from fumehood_audit import AuditError, Verified, verify
from fumehood_sdk.download import save
from fumehood_secrets import KeySources, SecretsError, Vault

from ..datadir import DataDir, config_directory, try_lock
from ..errors import StartError
from ..storage import signer_in
from . import FORMAT_VERSION, SEAL

_NOT_WHOLE = "it is cut short, or is not a backup of fumehood's"


def restore(archive: Path, datadir: DataDir) -> Verified:
    """Returns what the backup's log was found to be."""
    datadir.create()
    held = try_lock(datadir.gateway_lock)
    in_use = (datadir.secrets, datadir.audit, datadir.store, datadir.earlier_logs, datadir.plugins)
    if not held or any(path.exists() for path in in_use):
        raise StartError(f"{datadir.root} is in use; restore into a new --data-dir")
    with held, tempfile.TemporaryDirectory(dir=datadir.root, prefix=".restore-") as folder:
        staged = DataDir(Path(folder))
        try:
            _unpack(archive, staged)
            vault = Vault.open(staged.secrets, KeySources(datadir.root, config_directory()))
            verifier = signer_in(vault).verifier
            verified = verify(staged.earlier_log(verifier.name), verifier)
        except (tarfile.TarError, sqlite3.Error, AuditError, SecretsError) as error:
            cause = str(error).replace(f"{folder}/", "")
            raise StartError(f"{archive} was not restored: {cause}") from None
        os.sync()
        for path in sorted(staged.root.iterdir(), key=lambda path: path == staged.secrets):
            path.rename(datadir.root / path.name)
    return verified


def _unpack(archive: Path, staged: DataDir) -> None:
    with archive.open("rb") as file:
        try:
            saved = save(file, staged.root)
        except tarfile.ReadError:
            raise tarfile.ReadError(_NOT_WHOLE) from None
    try:
        seal = dict(json.loads((staged.root / SEAL).read_bytes()))
        (staged.root / SEAL).unlink()
    except (FileNotFoundError, TypeError, ValueError):
        raise tarfile.ReadError(_NOT_WHOLE) from None
    if seal.get("version") != FORMAT_VERSION:
        raise tarfile.ReadError("it is from a later release; upgrade fumehood")
    if seal.get("files") != len(saved.files) - 1 or staged.audit.exists():
        raise tarfile.ReadError("it does not hold the files that it was made with")
    for path in (staged.store / "contents").glob("*"):
        with path.open("rb") as file:
            if path.suffix != f".{file_digest(file, 'sha256').hexdigest()}":
                raise tarfile.ReadError(f"the stored file {path.name} is damaged")
    with closing(sqlite3.connect(staged.store / "store.sqlite")) as sql:
        if (finding := sql.execute("PRAGMA quick_check").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(f"its store is damaged: {finding}")
