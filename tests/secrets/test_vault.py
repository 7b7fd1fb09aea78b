import base64
import json

import keyring
import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from fumehood_secrets import KeySources, MasterKey, Secret, SecretsError, Vault

VALUE = "dummy-value-0123456789"
KEY = bytes(range(200, 232))


class Keyring(keyring.backend.KeyringBackend):
    priority = 0

    def __init__(self):
        self.entries = {}

    def get_password(self, service, username):
        return self.entries.get((service, username))

    def set_password(self, service, username, password):
        self.entries[service, username] = password


@pytest.fixture
def sources(tmp_path, monkeypatch):
    for variable in ("FUMEHOOD_MASTER_KEY", "FUMEHOOD_MASTER_KEY_FILE"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setattr(keyring.core, "_keyring_backend", Keyring())
    (tmp_path / "data").mkdir()
    return KeySources(tmp_path / "data", tmp_path / "config")


@pytest.fixture
def path(sources):
    return sources.data_directory / "secrets.enc"


@pytest.fixture
def vault(path, sources):
    made = Vault.create(path, sources)
    made.set("TOKEN", Secret(VALUE, ("api.test",)))
    return made


def test_what_is_set_comes_back_and_is_not_in_the_file(vault, path, sources):
    assert Vault.open(path, sources).secrets == {"TOKEN": Secret(VALUE, ("api.test",))}
    assert b"dummy" not in path.read_bytes()
    assert b"TOKEN" not in path.read_bytes()
    vault.remove("TOKEN")
    assert not Vault.open(path, sources).secrets


def test_the_file_is_as_its_format_says(vault, path):
    data = path.read_bytes()
    assert data[:17] == b"FUMEHOOD\x01" + bytes.fromhex(vault.key.id)
    plain = AESGCM(vault.key.material).decrypt(data[17:29], data[29:], data[:29])
    assert json.loads(plain)["secrets"]["TOKEN"]["value"] == VALUE
    vault.rotate(vault.key)
    assert path.read_bytes()[17:29] != data[17:29]


def test_a_made_key_is_private_and_outside_the_data_directory(vault, path, sources):
    (file,) = sources.config_directory.iterdir()
    assert file.stat().st_mode & 0o777 == path.stat().st_mode & 0o777 == 0o600
    assert list(sources.data_directory.iterdir()) == [path]


def test_any_damage_is_an_error_and_overwrites_nothing(vault, path, sources):
    good = path.read_bytes()
    flipped = [good[:n] + bytes([good[n] ^ 1]) + good[n + 1 :] for n in range(len(good))]
    for bad in [*flipped, *(good[:n] for n in range(len(good))), good + b"\n"]:
        path.write_bytes(bad)
        with pytest.raises(SecretsError, match=r"cannot open .*secrets\.enc"):
            Vault.open(path, sources)
        assert path.read_bytes() == bad


def test_a_wrong_key_is_told_from_damage(vault, path, sources, monkeypatch):
    monkeypatch.setenv("FUMEHOOD_MASTER_KEY", KEY.hex())
    with pytest.raises(SecretsError, match=r"wrong master key.*FUMEHOOD_MASTER_KEY") as error:
        Vault.open(path, sources)
    assert KEY.hex() not in str(error.value)


def test_no_key_is_made_for_a_file_that_exists(vault, path, sources):
    sources.path_for(vault.key.id).unlink()
    with pytest.raises(SecretsError, match="master key was not found"):
        Vault.open(path, sources)
    with pytest.raises(SecretsError, match="exists"):
        Vault.create(path, sources)
    assert not list(sources.config_directory.iterdir())


@pytest.mark.parametrize("source", ["variable", "file", "keyring"])
def test_the_operators_key_is_used(path, sources, tmp_path, monkeypatch, source):
    if source == "variable":
        monkeypatch.setenv("FUMEHOOD_MASTER_KEY", KEY.hex().upper())
    elif source == "file":
        (tmp_path / "key").write_bytes(b"\xef\xbb\xbf" + base64.b64encode(KEY) + b"\r\n\r\n")
        monkeypatch.setenv("FUMEHOOD_MASTER_KEY_FILE", str(tmp_path / "key"))
    else:
        keyring.set_password("fumehood", "master-key", base64.urlsafe_b64encode(KEY).decode())
    Vault.create(path, sources)
    assert Vault.open(path, sources).key.material == KEY
    assert not sources.config_directory.exists()


@pytest.mark.parametrize("text", ["", "correct horse battery staple", "00" * 16])
def test_a_weak_key_is_refused_with_a_remedy(path, sources, monkeypatch, text):
    monkeypatch.setenv("FUMEHOOD_MASTER_KEY", text)
    with pytest.raises(SecretsError, match="openssl rand"):
        Vault.create(path, sources)
    assert not path.exists()


def test_a_key_in_the_data_directory_is_refused(path, sources, monkeypatch):
    (path.parent / "key").write_text(KEY.hex())
    monkeypatch.setenv("FUMEHOOD_MASTER_KEY_FILE", str(path.parent / "key"))
    with pytest.raises(SecretsError, match="data directory"):
        Vault.create(path, sources)


def test_a_failed_write_changes_nothing(vault, path):
    path.parent.rename(path.parent.with_name("gone"))
    with pytest.raises(SecretsError, match="cannot write"):
        vault.remove("TOKEN")
    assert "TOKEN" in vault.secrets


def test_hints_and_reprs_give_little_away():
    assert (Secret(VALUE).hint, Secret("fifteen-letters").hint) == ("6789", "")
    assert "dummy" not in repr(Secret(VALUE))
    assert "material" not in repr(MasterKey.generate())


def test_a_key_that_cannot_be_saved_says_what_to_do(tmp_path):
    (tmp_path / "a file").touch()
    with pytest.raises(SecretsError, match=r"cannot be saved .* FUMEHOOD_MASTER_KEY_FILE"):
        KeySources(tmp_path / "data", tmp_path / "a file/config").make()
