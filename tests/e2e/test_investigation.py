"""Searching, proving and exporting the log. The first test is the story in docs/audit.md."""

import csv
import io
import json
import subprocess
from base64 import b64decode
from hashlib import sha256
from urllib.parse import urlencode

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from jsonschema import Draft202012Validator
from ocsf_json_schema import OcsfJsonSchemaEmbedded, get_ocsf_schema

from fumehood_sdk import FumehoodError
from tests.harness.gateway import FUMEHOOD, python, shell


def out(gateway, *words, **options):
    result = gateway.cli(*words, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout.decode()


def search(gateway, *filters):
    return json.loads(out(gateway, "audit", "search", "--json", *filters))


def check_as_the_docs_say(verifier_key, row):
    """A verifier written from docs/audit.md, with none of our code."""
    name, key_id, key = verifier_key.split("+", 2)
    path, text, signatures = row["proof"].split("\n\n")
    _, index, *siblings = path.split("\n")
    origin, size, root = text.split("\n")
    signature = b64decode(signatures.split()[2])
    assert (origin, signature[:4].hex()) == (name, key_id)
    Ed25519PublicKey.from_public_bytes(b64decode(key)[1:]).verify(
        signature[4:], f"{text}\n".encode()
    )
    place, last = int(index.split()[1]), int(size) - 1
    node = sha256(b"\x00" + row["record"].encode()).digest()
    for sibling in map(b64decode, siblings):
        while place == last and place % 2 == 0 and place:
            place, last = place // 2, last // 2
        node = sha256(b"\x01" + (sibling + node if place % 2 else node + sibling)).digest()
        place, last = place // 2, last // 2
    assert (last, node) == (0, b64decode(root))


def test_a_leaked_token_is_traced_and_an_outsider_verifies_the_evidence(start_gateway, home):
    gateway = start_gateway(server__trusted_proxies="127.0.0.1")
    public_key = out(gateway, "audit", "key").strip()
    leaked = gateway.new_key("deploy", "submitter")
    gateway.run(shell("echo another key's private business"))
    with gateway.http_as(leaked) as thief:
        thief.headers["X-Forwarded-For"] = "203.0.113.9"
        task = shell("sed -i s/false/true/ conf/app.ini; cat conf/app.ini", session_id="prod")
        files = {"conf/app.ini": "name = app\ndebug = false\n"}
        receipt = thief.post("/run", json=task | {"files": files}).json()["receipt"]
        out(gateway, "keys", "revoke", "deploy")
        assert thief.post("/run", json=task).status_code == 401

    key = json.loads(out(gateway, "keys", "identify", "--json", stdin=leaked.encode()))
    assert (key["name"], key["state"]) == ("deploy", "revoked")
    used = ["--credential", key["access_key"], "--since", "last tuesday"]
    table = out(gateway, "audit", "search", *used)
    for finding in (
        "203.0.113.9",
        "sed -i s/false/true/",
        "modified conf/app.ini",
        "sign_in.failed",
    ):
        assert finding in table
    (change,) = search(gateway, *used, "--path", "conf")
    timeline = out(gateway, "audit", "show", change["task_id"])
    assert "    | -debug = false\n    | +debug = true\n" in timeline
    assert "  stdout:\n    | name = app\n" in timeline

    bundle = home.root / "evidence.jsonl"
    size = receipt["proof"].split("\n\n")[1].split("\n")[1]
    out(
        gateway,
        "audit",
        "export",
        "--format",
        "bundle",
        *used,
        "--extends",
        size,
        "--output",
        bundle,
    )
    gateway.stop()
    assert gateway.records("audit.exported", format="bundle")
    assert "private business" not in bundle.read_text()
    (home.root / "receipt.json").write_text(json.dumps(receipt))
    verify = ["audit", "verify", bundle, "--key", public_key, "--receipt", "receipt.json"]
    assert "The bundle is intact: 6 records" in out(home, *verify)
    lines = bundle.read_text().splitlines(keepends=True)
    for line in lines[1:-1]:
        check_as_the_docs_say(public_key, json.loads(line))

    edited = [line.replace("203.0.113.9", "203.0.113.8") for line in lines]
    for forged in (
        edited,
        lines[:-1],
        lines[:2] + lines[3:],
        [*lines[:2], *lines[1:-2], lines[-1]],
    ):
        bundle.write_text("".join(forged))
        assert home.cli(*verify).returncode == 1
    assert not home.data.exists()


def test_each_filter_finds_its_records(gateway, session):
    task = shell("mkdir -p a/b; echo 季度报告 Needle > a/b/c.txt; exit 1", session_id=session)
    task_id = gateway.run(task | {"labels": {"commit": "4f=2a"}})["task_id"]
    gateway.run(python("pass", session_id=session) | {"tools": []}, 403)
    gateway.cli("secrets", "set", "FOUND", "--host", "found.test", stdin=b"dummy")
    gateway.cli("secrets", "remove", "FOUND")

    def events(**filters):
        query = {"session": session} if not filters.keys() & {"host", "secret"} else {}
        page = gateway.owner.request("GET", f"/v1/audit?{urlencode(query | filters)}")
        return [record["event"] for record in page["records"]]

    whole_task = ["task.finished", "call.finished", "call.decided", "task.started"]
    assert events(task=task_id) == events(label="commit=4f=2a") == whole_task
    assert events(label="commit=4f=2a", tool="shell_command", key="ci") == whole_task[1:3]
    assert events(words="NEEDLE 报告") == events(decision="deny") == ["call.decided"]
    assert (
        events(path="/workspace/a/b/")
        == events(status="error", event="call.finished")
        == whole_task[1:2]
    )
    assert events(host="FOUND.test.") == ["secret.set"]
    assert events(secret="FOUND") == ["secret.removed", "secret.set"]
    assert events(since="1h", until="today") == events()
    assert (
        events(until="1h")
        == events(words="needl")
        == events(key="local")
        == events(path="a/b/c")
        == []
    )


def test_padding_hides_nothing_from_a_search_or_a_timeline(gateway, session):
    command = "#" + " pad" * 9000 + "\ntouch $(seq 500) zz-last; echo camouflaged"
    task_id = gateway.run(shell(command, session_id=session))["task_id"]
    assert len(search(gateway, "--session", session, "--words", "camouflaged")) == 1
    assert len(search(gateway, "--session", session, "--path", "zz-last")) == 1
    _, decided, finished, _ = json.loads(out(gateway, "audit", "show", task_id, "--json"))
    assert (decided["arguments"], len(finished["diffs"])) == ({"command": command}, 501)


def test_logged_text_cannot_drive_the_analysts_terminal(gateway, session):
    command = "echo '\x1b[2J\u202e\n2027-01-01  #1  forged'; touch $'\\e[31m'"
    task_id = gateway.run(shell(command, session_id=session))["task_id"]
    for words in (["search", "--session", session], ["show", task_id], ["show", task_id, "--json"]):
        shown = out(gateway, "audit", *words)
        assert not set(shown) & {"\x1b", "\u202e"}
        assert "\n2027-01-01" not in shown


def test_pages_join_up_and_tail_follows(gateway, session):
    gateway.run(shell("true", "true", session_id=session))
    whole = search(gateway, "--session", session)
    last_page = search(gateway, "--session", session, "--limit", "4")
    assert (
        search(gateway, "--session", session, "--before", last_page[0]["seq"]) + last_page == whole
    )
    command = [
        FUMEHOOD,
        "audit",
        "tail",
        "--json",
        "--session",
        session,
        "--event",
        "task.finished",
    ]
    with subprocess.Popen(command, env=gateway.env, stdout=subprocess.PIPE) as tail:
        assert json.loads(tail.stdout.readline()) == whole[-1]
        task_id = gateway.run(shell("true", session_id=session))["task_id"]
        assert json.loads(tail.stdout.readline())["task_id"] == task_id
        tail.terminate()


@pytest.mark.parametrize(
    "query", ["since=soon", "decison=deny", "words=--", "path=../x", "limit=0"]
)
def test_a_bad_filter_is_refused_and_not_ignored(gateway, query):
    with pytest.raises(FumehoodError) as error:
        gateway.owner.request("GET", f"/v1/audit?{query}")
    assert error.value.code == "invalid_request"


def test_any_record_has_a_receipt_and_any_earlier_size_a_proof(gateway):
    key = gateway.status()["log"]["verifier_key"]
    check_as_the_docs_say(key, gateway.owner.request("GET", "/v1/audit/receipts/3"))
    assert gateway.owner.request("GET", "/v1/audit/consistency/3")["proof"]


def test_every_kind_of_record_exports_as_valid_ocsf_and_as_csv(start_gateway, tmp_path):
    gateway = start_gateway(model__provider="scripted", model__name=tmp_path / "turns.json")
    (tmp_path / "turns.json").write_text(
        '{"turns": [{"calls": [{"name": "=cmd"}]}, {"text": "x"}]}'
    )
    (gateway.data / "audit/0000000000000000.jsonl").write_bytes(
        (gateway.data / "audit/0000000000000000.jsonl").read_bytes() + b"foreign\n"
    )
    gateway.run({"input": "Go"})
    gateway.http_as("wrong").get("/v1/status")
    task_id = gateway.run(shell("touch f", session_id="s"))["task_id"]
    gateway.http.delete("/v1/sessions/s")
    gateway.allow("python")
    gateway.configure(timeouts__tool_ms=9000)
    out(gateway, "run", "--upload", tmp_path / "turns.json", "--artifact", "*", "true")
    for words in (
        "secrets set S",
        "secrets remove S",
        "secrets rotate-master-key",
        "keys rotate ci",
    ):
        out(gateway, *words.split(), stdin=b"dummy")
    for words in ("keys revoke ci", f"audit show {task_id}", "backup b.tar"):
        out(gateway, *words.split())
    with gateway.policy("broken"):
        gateway.status()

    stored = b"".join(path.read_bytes() for path in (gateway.data / "audit").glob("*.jsonl"))
    assert out(gateway, "audit", "export").encode().startswith(stored)
    schema = OcsfJsonSchemaEmbedded(get_ocsf_schema(version="1.6.0"))
    events = [
        json.loads(line)
        for line in out(gateway, "audit", "export", "--format", "ocsf").splitlines()
    ]
    validators = {
        uid: Draft202012Validator(
            schema.get_class_schema(schema.lookup_class_name_from_uid(uid), [])
        )
        for uid in {event["class_uid"] for event in events}
    }
    for event in events:
        validators[event["class_uid"]].validate(event)
    assert validators.keys() == {3001, 3002, 3004, 6002, 6003}
    assert len({event["metadata"]["event_code"] for event in events}) >= 26
    table = out(gateway, "audit", "export", "--format", "csv", "--decision", "deny")
    assert [row["tool"] for row in csv.DictReader(io.StringIO(table))] == ["'=cmd"]


def test_a_lost_index_is_rebuilt(home):
    before = out(home, "audit", "search", "--event", "key.created")
    (home.data / "audit-index.sqlite").write_bytes(b"damaged")
    assert out(home, "audit", "search", "--event", "key.created") == before
