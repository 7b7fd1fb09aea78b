"""A damaged or mistyped file of the data directory gets a message, and never a traceback."""

import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fumehood.errors import GatewayError
from fumehood.parsing import field_names
from fumehood.rules.snapshot import Snapshot
from fumehood.settings import Settings, SettingsFile
from fumehood_secrets import KeySources, MasterKey, Secret, SecretsError, Vault
from tests.fuzz.mutation import JSON, mutated, with_one_change

TICKET = Path(__file__).parents[2] / "examples/ticket/plugins/internal-ticket"
MANIFEST = json.loads((TICKET / "plugin.json").read_bytes())
SCHEMA = {
    "type": "object",
    "properties": {"a": {"type": "array", "items": {"$ref": "#/$defs/b"}, "default": []}},
    "$defs": {"b": {"type": "string", "pattern": "^a", "enum": ["a"]}},
    "required": ["a"],
}
POLICY = b"""@id("a") @approval("why")
permit (principal in Role::"submitter", action == Action::"file_write", resource)
when { context.args.path like "docs/*" && [1, 2].contains(1) }; // a note
forbid (principal, action == Action::"connect", resource) unless { context.port == 443 };
"""
SETTINGS = b"""version = 1
[limits]
retention_days = 0.5
[egress]
private_networks = ["10.0.0.0/8"]
upstream_proxy = "http://[::1]:3128"
headers = { X-Caller = "{key}" }
[audit]
syslog_url = "tls://logs.test:6514"
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("stored")


@pytest.fixture(scope="module")
def sealed(folder):
    key = MasterKey.generate()

    class Found(KeySources):
        def find(self, _):
            return key

    sources = Found(folder, folder)
    Vault.create(folder / "secrets.enc", sources).set("A", Secret("dummy-value"))
    return (folder / "secrets.enc").read_bytes(), sources


@given(data=st.data())
def test_any_change_to_secrets_enc_is_refused(folder, sealed, data):
    whole, sources = sealed
    changed = data.draw(mutated(whole).filter(whole.__ne__))
    (path := folder / "secrets.enc").write_bytes(changed)
    with pytest.raises(SecretsError, match=r"damaged|upgrade|wrong master key"):
        Vault.open(path, sources)
    assert path.read_bytes() == changed


@given(mutated(b"A" * 43 + b"=", b"0" * 64))
def test_a_master_key_is_32_bytes_or_is_refused(data):
    with suppress(SecretsError):
        assert len(MasterKey.parse(data.decode(errors="replace"), "a file").material) == 32


@given(data=mutated(SETTINGS))
def test_settings_load_or_the_file_is_named(folder, data):
    (path := folder / "fumehood.toml").write_bytes(data)
    try:
        problem = None if SettingsFile(path).current else "no settings"
    except GatewayError as error:
        problem = str(error)
    assert problem is None or str(path) in problem


@given(
    name=st.sampled_from([*field_names(Settings), "egress.headers.X", "sandbox.images.a.b", "."]),
    value=st.none()
    | st.text()
    | JSON.map(json.dumps)
    | mutated(b"https://[::1]:8/a").map(lambda data: data.decode("latin-1")),
)
def test_an_edit_is_refused_or_gives_a_file_that_means_the_same(folder, name, value):
    (path := folder / "fumehood.toml").write_bytes(SETTINGS)
    try:
        edit = (file := SettingsFile(path)).edit(name, value)
    except GatewayError:
        return
    file.apply(edit)
    assert SettingsFile(path).current == edit.settings


@given(mutated(POLICY))
def test_a_policy_loads_or_its_line_is_named(data):
    snapshot = Snapshot.compile({"policy.cedar": data})
    assert bool(snapshot.policy) != bool(snapshot.problems)
    assert all(problem.startswith("policy.cedar:") for problem in snapshot.problems)


@given(
    with_one_change(MANIFEST)
    | with_one_change(SCHEMA).map(
        lambda schema: MANIFEST | {"tools": [MANIFEST["tools"][0] | {"parameters": schema}]}
    )
)
def test_a_manifest_loads_or_is_named(manifest):
    files = {"plugins/t/plugin.json": json.dumps(manifest).encode(), "plugins/t/plugin.py": b""}
    snapshot = Snapshot.compile({"policy.cedar": POLICY, **files})
    assert bool(snapshot.policy) != bool(snapshot.problems)
    assert all(problem.startswith("plugins/t/plugin.json: ") for problem in snapshot.problems)
