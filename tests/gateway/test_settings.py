import os

import pytest

from fumehood.errors import GatewayError
from fumehood.settings import SettingsFile


@pytest.fixture
def path(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("FUMEHOOD_")]:
        monkeypatch.delenv(name)
    return tmp_path / "fumehood.toml"


def test_a_file_from_windows_is_read_and_its_comments_survive_an_edit(path):
    path.write_bytes(b"\xef\xbb\xbf# ours\r\n\r\n[timeouts]\r\ntool_ms = 7  # short\r\n")
    file = SettingsFile(path)
    for name, value in {
        "tasks.default_tools": "python, file_read",
        "model.name": "7",
        "sandbox.images.node.20": "node:20",
        "timeouts.idle_ms": "9",
    }.items():
        file.apply(file.edit(name, value))
    settings = SettingsFile(path).current
    assert settings == file.current
    assert (settings.timeouts.tool_ms, settings.timeouts.idle_ms) == (7, 9)
    assert (settings.tasks.default_tools, settings.model.name) == (["python", "file_read"], "7")
    assert settings.sandbox.images == {"default": "fumehood/default", "node.20": "node:20"}
    assert "# ours" in path.read_text()
    assert "# short" in path.read_text()
    file.apply(file.edit("timeouts.tool_ms", None))
    assert SettingsFile(path).current.timeouts.tool_ms == 15000


def test_the_environment_overrides_the_file_and_stays_out_of_it(path, monkeypatch):
    monkeypatch.setenv("FUMEHOOD_TIMEOUTS__TOOL_MS", "5")
    file = SettingsFile(path)
    file.apply(file.edit("timeouts.idle_ms", "9"))
    assert file.current.timeouts.tool_ms == 5
    assert "tool_ms" not in path.read_text()
    with pytest.raises(GatewayError, match="overridden by FUMEHOOD_TIMEOUTS__TOOL_MS"):
        file.edit("timeouts.tool_ms", "6")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"version = 1\n" + "[limits]".encode("utf-16-le"), "is not UTF-8"),
        (b"[timeouts]\ntool_msec = 1", r"did you mean timeouts\.tool_ms"),
        (b"[Timeouts]\ntool_ms = 1", "did you mean timeouts"),
        (b"[timeouts]\ntool_ms = -1", r"timeouts\.tool_ms: .*greater than 0"),
        (b"[sandbox]\nnetwork = 'bridge'", r"sandbox\.network is unknown"),
        (b"a = \nb", "not valid TOML.*line 1"),
        (b"version = 2", "version"),
        ("version = 1".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(path, text, message):
    path.write_bytes(text)
    with pytest.raises(GatewayError, match=rf"fumehood\.toml.*{message}"):
        SettingsFile(path)
    assert path.read_bytes() == text


def test_an_unknown_variable_or_name_suggests_the_nearest(path, monkeypatch):
    with pytest.raises(GatewayError, match=r"did you mean model\.base_url"):
        SettingsFile(path).edit("model.baseurl", "x")
    monkeypatch.setenv("FUMEHOOD_LIMIT__CPUS", "1")
    with pytest.raises(GatewayError, match=r"FUMEHOOD_LIMIT__CPUS.*did you mean limits\.cpus"):
        SettingsFile(path)


def test_credentials_in_a_url_are_refused_without_being_repeated(path):
    with pytest.raises(GatewayError, match="no credentials") as error:
        SettingsFile(path).edit("model.base_url", "https://user:dummy@model.test/v1")
    assert "dummy" not in str(error.value)
