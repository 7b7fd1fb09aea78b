"""Nothing runs before it is on record, and a change to the record shows."""

import fcntl
import json
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import pytest

from fumehood_audit.layout import locked
from tests.harness.gateway import calls, eventually, python, shell

SEGMENT = "audit/0000000000000000.jsonl"


def test_a_task_leaves_its_records_in_order(gateway):
    body = gateway.run(python("print(1)", labels={"commit": "4f2a"}, session_id="audited"))
    started, decided, finished, ended = records = gateway.records(task_id=body["task_id"])
    assert [record["event"] for record in records] == [
        "task.started",
        "call.decided",
        "call.finished",
        "task.finished",
    ]
    credential = gateway.token.rpartition("_")[0]
    assert decided["actor"] == {"key": "ci", "credential": credential, "address": "127.0.0.1"}
    assert (started["labels"], decided["session_id"]) == ({"commit": "4f2a"}, "audited")
    assert (decided["arguments"], decided["rules"]) == ({"code": "print(1)"}, ["starter"])
    assert finished["stdout"] == {"sha256": sha256(b"1\n").hexdigest(), "bytes": 2}
    assert json.loads(body["receipt"]["record"]) == ended


def test_nothing_runs_until_its_decision_is_durable(gateway, engine_api):
    def is_running():
        return any("sleep 3.21" in str(gateway.processes(c["Id"])) for c in gateway.containers())

    with ThreadPoolExecutor() as threads:
        with locked(gateway.data / "audit", fcntl.LOCK_SH):  # holds up every commit
            reply = threads.submit(gateway.run, shell("sleep 3.21"))
            eventually(lambda: gateway.status()["calls"]["running"])
            time.sleep(1)
            assert not is_running()
        eventually(is_running)
        assert reply.result()["status"] == "completed"


def test_a_full_disk_stops_calls_until_it_has_room(start_gateway, tmp_path, needs, request):
    needs(os.geteuid() == 0, "root, to mount a small disk")
    (disk := tmp_path / "data").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk], check=True)
    request.addfinalizer(lambda: subprocess.run(["umount", "--lazy", disk], check=True))
    gateway = start_gateway(root=tmp_path)
    subprocess.run(["dd", "if=/dev/zero", f"of={disk}/filler", "bs=4k"], capture_output=True)
    for _ in range(3):
        body = gateway.run(python("print('ran')" + " " * 4000), 503)
        assert "ran" not in str(body.get("calls"))
    assert gateway.http.get("/readyz").status_code == 503
    (disk / "filler").unlink()
    assert gateway.result(python("print('ran')"))["stdout"] == "ran\n"
    assert gateway.http.get("/readyz").status_code == 200
    assert len([record for record in gateway.records() if record.get("container")]) == 1
    assert gateway.cli("audit", "verify").returncode == 0


def test_a_log_that_cannot_be_written_stops_calls_and_changes(start_gateway):
    gateway = start_gateway()
    contents = (gateway.data / SEGMENT).read_bytes()
    (gateway.data / SEGMENT).write_bytes(b"")
    assert gateway.cli("keys", "create", "late", "--role", "admin").returncode == 125
    assert gateway.run(python("pass"), 503)["error"]["code"] == "log_unavailable"
    (gateway.data / SEGMENT).write_bytes(contents)
    gateway.run(python("pass"))
    assert b"late" not in gateway.cli("keys", "list").stdout
    (attempt,) = gateway.records("key.created", name="late")
    assert gateway.records("change.failed", change=attempt["seq"])


def test_a_deleted_segment_is_noticed_and_loses_nothing(start_gateway):
    gateway = start_gateway()
    (gateway.data / SEGMENT).unlink()
    gateway.run(python("pass"))
    assert gateway.records("log.repaired")
    assert gateway.cli("audit", "verify").returncode == 0


@pytest.mark.parametrize("path", ["/run", "/stream"])
def test_a_caller_that_leaves_at_once_still_leaves_both_records(gateway, session, path):
    gateway.post_raw(path, shell("sleep 600", session_id=session)).close()
    eventually(lambda: gateway.records("task.finished", session_id=session, status="cancelled"))
    assert gateway.records("call.decided", session_id=session)
    assert gateway.records("call.finished", session_id=session, status="cancelled")


def test_a_huge_argument_is_stored_whole_and_its_record_stays_small(gateway):
    arguments = {"command": "#" + " " * 10_000_000 + "\necho hidden"}
    body = gateway.run(calls(("shell_command", arguments)))
    records = gateway.records(task_id=body["task_id"])
    assert max(len(json.dumps(record)) for record in records) < 5000
    assert json.loads(gateway.stored(records[1]["arguments_sha256"])) == arguments
    assert gateway.stored(records[2]["stdout"]["sha256"]) == b"hidden\n"


def test_a_flood_of_failed_sign_ins_is_counted_in_few_records(start_gateway):
    gateway = start_gateway()
    with gateway.http_as("fh_wrong_dummy") as stranger:
        assert {stranger.post("/run").status_code for _ in range(500)} == {401, 429}
    gateway.stop()
    records = gateway.records("sign_in.failed")
    assert sum(record["count"] for record in records) == 500
    assert len(records) < 20
    assert "dummy" not in json.dumps(records)


def test_an_outsider_catches_an_edit_and_a_rollback(gateway, home):
    key = gateway.cli("audit", "key").stdout.decode().strip()
    earlier = shutil.copytree(gateway.data / "audit", home.root / "earlier")
    gateway.cli("run", "--receipt", home.root / "receipt.json", "true").check_returncode()
    later = shutil.copytree(gateway.data / "audit", home.root / "later")
    pinned = ["--key", key, "--receipt", "receipt.json"]

    assert b"No key was pinned" in home.cli("audit", "verify", earlier).stdout
    assert home.cli("audit", "verify", later, *pinned).returncode == 0
    rolled_back = home.cli("audit", "verify", earlier, *pinned)
    assert (rolled_back.returncode, b"rolled back" in rolled_back.stderr) == (1, True)

    segment = next(later.glob("*.jsonl"))
    segment.write_bytes(segment.read_bytes().replace(b'"name":"local"', b'"name":"other"'))
    edited = home.cli("audit", "verify", later, "--key", key)
    assert (edited.returncode, b".jsonl:4: record 3 was changed" in edited.stderr) == (1, True)
    assert not home.data.exists()


def test_one_key_never_signs_two_histories(home):
    first = home.cli("audit", "key").stdout.decode().strip()
    (home.data / "audit/checkpoint").unlink()
    assert b"damaged" in home.cli("audit", "key").stderr
    (home.data / "audit").rename(home.root / "damaged")
    assert home.cli("audit", "key").stdout.decode().strip() not in (first, "")
    assert home.records("log.created")[0]["replaces"] == first
