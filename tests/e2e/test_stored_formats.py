"""What an earlier release stored opens whole. Each archive is a data directory of one format.

An archive is never edited: a new format gets a new one beside it.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.harness.gateway import shell
from tests.harness.model_server import answer

MASTER_KEY = "01" * 32  # a dummy


@pytest.mark.parametrize("archive", sorted(Path(__file__).parent.glob("stored/*.tar.gz")))
def test_a_data_directory_opens_whole(archive, start_gateway, tmp_path, model):
    shutil.unpack_archive(archive, tmp_path)
    kept = json.loads((tmp_path / "kept.json").read_text())
    env = {"FUMEHOOD_MASTER_KEY": MASTER_KEY}
    gateway = start_gateway(root=tmp_path, env=env, token=kept["token"])
    gateway.configure(model__provider="openai", model__base_url=model.url)
    client = gateway.http

    assert gateway.cli("config", "get", "timeouts.tool_ms").stdout == b"16000\n"
    assert b"6789" in gateway.cli("secrets", "list").stdout
    task = client.get(f"/v1/tasks/{kept['task_id']}").json()
    assert task["receipt"] == kept["receipt"]
    read = shell("cat note link; wc -c < large", session_id="kept")
    assert client.post("/run", json=read).json()["final"] == "猫\n猫\n2000000\n"
    model.play(answer("ok"))
    client.post("/run", json={"input": "Again", "session_id": "kept"}).raise_for_status()
    roles = [message["role"] for message in model.requests[0]["messages"][1:]]
    assert roles == ["user", "assistant", "tool", "assistant", "user"]
    verify = ["audit", "verify", "--key", kept["verifier_key"], "--receipt", "kept.json"]
    assert gateway.cli(*verify).returncode == 0

    client.delete("/v1/sessions/kept").raise_for_status()
    gateway.stop()
    assert_usage_adds_up(gateway.data / "store/store.sqlite")


def assert_usage_adds_up(path):
    """So what was stored before sessions counted has been charged, and not just refunded."""
    parts = {"contents": "size + 200", "sessions": "500"}
    parts |= dict.fromkeys(("events", "messages"), "length(data)")
    with closing(sqlite3.connect(path)) as sql:

        def total(table, size):
            return sql.execute(f"SELECT total({size}) FROM {table}").fetchone()[0]

        assert total("usage", "bytes") == sum(total(*part) for part in parts.items())
