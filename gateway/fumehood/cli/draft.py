"""Checks a draft of the policy. It imports the policy's engine, so it is imported on use."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from fumehood_sdk import FumehoodError
from fumehood_secrets import KeySources, SecretsError, Vault

from ..datadir import DataDir, config_directory
from ..errors import GatewayError
from ..identity import Keys
from ..policy import PolicyError
from ..policy.comparisons import Known
from ..policy.source import MAX_POLICY_BYTES
from ..rules import Snapshot, read_files
from ..rules.files import POLICY
from ..rules.findings import Findings, examine, known_names
from ..rules.snapshot import decode_policy
from ..settings import SettingsFile
from .connect import connect, remote


def findings_in_draft(file: Path, datadir: DataDir) -> dict[str, Any]:
    try:
        with file.open("rb") as draft:
            found = _examine(decode_policy(draft.read(MAX_POLICY_BYTES + 1)), datadir)
    except PolicyError as error:
        found = asdict(Findings(problems=error.problems))
    for kind in ("problems", "mistakes", "warnings"):
        found[kind] = [text.replace(f"{POLICY}:", f"{file}:", 1) for text in found[kind]]
    return found


def _examine(draft: str, datadir: DataDir) -> dict[str, Any]:
    """A remote gateway knows its own plugins and names. A local one is not needed, or started."""
    known: Known = {}
    disabled, warnings = [], []
    try:
        if remote():
            with connect(datadir, "owner") as client:
                return client.request("POST", "/v1/policy/check", {"policy": draft})
        if datadir.secrets.exists():
            settings = SettingsFile(datadir.settings).current
            disabled = settings.plugins.disabled
            vault = Vault.open(datadir.secrets, KeySources(datadir.root, config_directory()))
            known = known_names(Keys(vault), vault, settings)
    except (FumehoodError, GatewayError, SecretsError) as error:
        warnings = [f"keys, secrets and images were not looked up: {error}"]
    files = read_files(datadir) if datadir.policy.exists() and not remote() else {}
    found = asdict(examine(Snapshot.compile(files | {POLICY: draft.encode()}, disabled), known))
    return found | {"warnings": found["warnings"] + warnings}
