"""Files as Windows saves them work like clean ones, or get a message with the remedy."""

import io
import sys

import pytest
import typer

from fumehood.cli import verify
from fumehood.cli.options import read_secret
from fumehood.errors import GatewayError
from fumehood.rules.snapshot import Snapshot
from fumehood.settings import SettingsFile
from fumehood_audit import Signer, VerificationError
from fumehood_secrets import KeySources, SecretsError
from tests.fuzz.test_stored_files import POLICY, SETTINGS, TICKET


def secret(path, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    return read_secret("The value")


def master_key(path, monkeypatch):
    monkeypatch.setenv("FUMEHOOD_MASTER_KEY_FILE", str(path))
    return KeySources(path.parent / "data", path.parent).find(None).id


def compiled(files):
    snapshot = Snapshot.compile({"policy.cedar": POLICY, "plugins/t/plugin.py": b""} | files)
    if snapshot.problems:
        raise GatewayError("invalid_request", snapshot.problems[0])
    return len(snapshot.policy.rules), {name: tool.schema for name, tool in snapshot.tools.items()}


FILES = {
    "settings": (SETTINGS, lambda path, _: SettingsFile(path).current),
    "policy": (POLICY, lambda path, _: compiled({"policy.cedar": path.read_bytes()})),
    "manifest": (
        (TICKET / "plugin.json").read_bytes(),
        lambda path, _: compiled({"plugins/t/plugin.json": path.read_bytes()}),
    ),
    "secret": (b"dummy-value\n", secret),
    "master key": (b"ab" * 32 + b"\n", master_key),
    "receipt": (b'{"record": "a",\n"proof": "b"}\n', lambda path, _: verify._read_receipt(path)),
    "verifier key": (
        f"{Signer(bytes(32)).verifier}\n".encode(),
        lambda path, _: verify._read_key(str(path)),
    ),
    "checkpoint": (
        Signer(bytes(32)).sign(0, bytes(32)).note.encode(),
        lambda path, _: verify._read_note(path),
    ),
}


@pytest.fixture(params=FILES)
def read_as(request, tmp_path, monkeypatch):
    clean, read = FILES[request.param]

    def saved_and_read(encoding, newline="\r\n", end=""):
        (path := tmp_path / "file").write_text(clean.decode() + end, encoding, newline=newline)
        return read(path, monkeypatch)

    return saved_and_read


def test_notepads_file_works_like_a_clean_one(read_as):
    assert read_as("utf-8-sig", end=" \n\n") == read_as("utf-8", newline="\n")


def test_powershells_redirection_gets_the_remedy(read_as):
    refusals = GatewayError, SecretsError, VerificationError, typer.BadParameter
    with pytest.raises(refusals, match=r"save(d| it) as UTF-8"):
        read_as("utf-16")


@pytest.mark.parametrize("piped", ["dummy \r\n", "\ufeffdummy\r\n", "\ufeff\ufeffdummy\r\n"])
def test_a_secret_as_cmd_and_powershell_pipe_it(piped, tmp_path, monkeypatch):
    (tmp_path / "piped").write_bytes(piped.encode())
    assert secret(tmp_path / "piped", monkeypatch) == "dummy"
