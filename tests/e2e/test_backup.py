import io
import json
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.gateway import Gateway, Home, shell

MASTER_KEY = {"FUMEHOOD_MASTER_KEY": "ef" * 32}
COUNT = shell("echo x >> count; head -c 1100000 /dev/urandom > large", session_id="s")


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A gateway, now stopped, that was backed up to `backup.tar` while it was busy."""
    done = threading.Event()
    with Gateway(tmp_path_factory.mktemp("source"), MASTER_KEY) as gateway:
        gateway.cli("secrets", "set", "TOKEN", stdin=b"dummy-value-0123456789")
        gateway.configure(timeouts__tool_ms=16000)
        gateway.run(COUNT)

        def keep_busy():
            while not done.is_set():
                gateway.run(COUNT)

        with ThreadPoolExecutor() as threads:
            busy = threads.submit(keep_busy)
            result = gateway.cli("backup", "backup.tar")
            done.set()
            busy.result()
        result.check_returncode()
    return gateway


def test_a_restore_has_everything_and_a_new_log_linked_to_the_old(source, start_gateway, tmp_path):
    archive = source.root / "backup.tar"
    assert archive.stat().st_mode & 0o777 == 0o600
    for private in (b"ef" * 32, b"\xef" * 32, b"dummy-value", source.token.encode()):
        assert private not in archive.read_bytes()
    Home(tmp_path, MASTER_KEY).cli("restore", archive).check_returncode()
    restored = start_gateway(root=tmp_path, env=MASTER_KEY, token=source.token)

    old_key, (created,) = source.records()[0]["verifier_key"], restored.records("log.created")
    assert created["replaces"] == old_key != created["verifier_key"]
    (tmp_path / "link").write_text(created["replaces_checkpoint"])
    (earlier,) = (restored.data / "earlier-logs").iterdir()
    for log in (earlier, source.data / "audit"):
        verify = ["audit", "verify", log, "--key", old_key, "--checkpoint", "link"]
        assert restored.cli(*verify).returncode == 0

    # The session is as the log of that moment says, or one call behind, whose reply had not gone.
    finished = next(earlier.glob("*.jsonl")).read_text().count('"event":"call.finished"')
    count, size = restored.result(shell("wc -l < count; wc -c < large", session_id="s"))[
        "stdout"
    ].split()
    assert (finished - int(count) in (0, 1), size) == (True, "1100000")
    assert restored.cli("config", "get", "timeouts.tool_ms").stdout == b"16000\n"
    assert json.loads(restored.cli("secrets", "list", "--json").stdout)[0]["last4"] == "6789"
    assert b"in use" in restored.cli("restore", archive).stderr


def test_a_backup_unpacked_by_hand_also_begins_a_new_log(source, tmp_path):
    with tarfile.open(source.root / "backup.tar") as archive:
        archive.extractall(tmp_path / "data", filter="data")
    key = Home(tmp_path, MASTER_KEY).cli("audit", "key").stdout.decode().strip()
    assert key not in ("", source.records()[0]["verifier_key"])


def with_a_stored_file_changed(data):
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        at = next(member.offset_data for member in archive if "store/contents/" in member.name)
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


@pytest.mark.parametrize(
    ("damage", "env", "message"),
    [
        (lambda data: data[: len(data) // 2], MASTER_KEY, b"was not restored"),
        (lambda data: data[:-2048], MASTER_KEY, b"cut short"),
        (
            lambda data: data.replace(b'"name":"local"', b'"name":"other"'),
            MASTER_KEY,
            b"was changed",
        ),
        (with_a_stored_file_changed, MASTER_KEY, b"the stored file"),
        (bytes, {}, b"master key was not found"),
    ],
)
def test_a_backup_that_cannot_be_trusted_restores_nothing(source, tmp_path, damage, env, message):
    (tmp_path / "backup.tar").write_bytes(damage((source.root / "backup.tar").read_bytes()))
    home = Home(tmp_path, env)
    result = home.cli("restore", "backup.tar")
    assert (result.returncode, message in result.stderr) == (125, True)
    assert [path.name for path in home.data.iterdir()] == ["gateway.lock"]
