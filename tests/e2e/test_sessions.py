"""Sessions, transfers, and tasks that outlive their request."""

import gzip
import io
import os
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from fumehood_sdk import tar
from tests.harness.gateway import eventually, parse, shell


def file(path, content=b"x", mode=0o644):
    return tar.Member(path, "file", mode, len(content), 1000 * 10**9, [content])


def pack(*members):
    return b"".join(tar.pack(members))


def unpack(response):
    with tarfile.open(fileobj=io.BytesIO(response.raise_for_status().content)) as archive:
        return {
            m.name: (m.mode, archive.extractfile(m).read() if m.isreg() else m.linkname)
            for m in archive
        }


def header(name, kind, size=0, target=""):
    member = tarfile.TarInfo(name)
    member.type, member.size, member.linkname = kind, size, target
    return member.tobuf(tarfile.GNU_FORMAT)


def test_a_workspace_and_events_survive_a_kill(start_gateway):
    gateway = start_gateway()
    body = gateway.run(shell("echo kept | tee f; exit 1", session_id="s"))
    gateway.kill()
    gateway.start()
    assert gateway.result(shell("cat f", session_id="s"))["stdout"] == "kept\n"
    stored = gateway.http.get(f"/v1/tasks/{body['task_id']}").json()
    assert {name: stored[name] for name in body} == body


def test_a_sessions_tasks_run_one_at_a_time(gateway, session):
    task = shell("n=$(cat n || echo 0); sleep 0.1; echo $((n + 1)) | tee n", session_id=session)
    with ThreadPoolExecutor(5) as threads:
        counts = threads.map(lambda _: int(gateway.result(task)["stdout"]), range(5))
    assert sorted(counts) == [1, 2, 3, 4, 5]


def test_another_key_finds_nothing_and_an_auditor_reads_tasks(gateway, session):
    upload = gateway.http.post("/v1/uploads", content=pack(file("f"))).json()["upload"]
    task = shell("cat f", session_id=session, upload=upload, artifacts=["f"])
    task_id = gateway.run(task)["task_id"]
    other = gateway.http_as(gateway.new_key("neighbour", "submitter"))
    for path in ("", "/events", "/artifacts", "/artifacts/f"):
        assert other.get(f"/v1/tasks/{task_id}{path}").status_code == 404
    for path in ("workspace", "files/f"):
        assert other.get(f"/v1/sessions/{session}/{path}").status_code == 404
    assert other.post(f"/v1/tasks/{task_id}/cancel").status_code == 404
    assert other.delete(f"/v1/sessions/{session}").status_code == 404
    assert (other.get("/v1/tasks").json(), other.get("/v1/sessions").json()) == (
        {"tasks": []},
        {"sessions": []},
    )
    assert other.post("/run", json=task).status_code == 404
    assert other.post("/run", json=shell("ls", session_id=session)).json()["final"] == ""
    auditor = gateway.http_as(gateway.new_key("reader", "auditor"))
    assert auditor.get(f"/v1/tasks/{task_id}").json()["final"] == "x"


def test_listing_pages_and_deleting(gateway, session):
    ids = [gateway.run(shell("touch f", session_id=session))["task_id"] for _ in range(3)]
    query = {"session_id": session, "limit": 1, "before": ids[2]}
    assert [
        task["task_id"] for task in gateway.http.get("/v1/tasks", params=query).json()["tasks"]
    ] == [ids[1]]

    def listed(**query):
        return [
            row["id"] for row in gateway.http.get("/v1/sessions", params=query).json()["sessions"]
        ]

    assert session in listed(after=session[:-1])
    assert session not in listed(after=session)
    assert gateway.http.delete(f"/v1/sessions/{session}").status_code == 204
    assert session not in listed(after=session[:-1])
    assert gateway.records("session.deleted", session_id=session)
    assert gateway.result(shell("ls", session_id=session))["stdout"] == ""


def test_a_detached_task_goes_on_and_its_stream_resumes(gateway):
    with gateway.http.stream(
        "POST", "/stream", json=shell("sleep 1; echo late", detach=True)
    ) as first:
        seen = next(parse(first.iter_bytes()))
    path = f"/v1/tasks/{first.headers['X-Task-Id']}/events"
    for _ in ("while it runs", "from the store"):
        answer = gateway.http.get(path, headers={"Last-Event-ID": str(seen.id)})
        rest = list(parse([answer.content]))
        assert [event.id for event in rest] == [2, 3, 4, 5, 6]
        assert rest[-1].data["content"] == "late\n"
    assert gateway.http.get(path, headers={"Last-Event-ID": "6"}).status_code == 204


def test_cancel_ends_the_container(gateway):
    task = shell("echo begun; sleep 600", timeouts={"tool_ms": 170_000})
    task_id = gateway.http.post("/v1/tasks", json=task).json()["task_id"]
    with gateway.http.stream("GET", f"/v1/tasks/{task_id}/events") as response:
        next(event for event in parse(response.iter_bytes()) if event.type == "tool_output")
    assert gateway.http.post(f"/v1/tasks/{task_id}/cancel").json()["status"] == "cancelled"
    (call,) = gateway.http.get(f"/v1/tasks/{task_id}").json()["calls"]
    assert (call["status"], call["stdout"]) == ("cancelled", "begun\n")
    gateway.wait_until_gone(gateway.records("call.finished", task_id=task_id)[0]["container"])


def test_an_idempotency_key_runs_a_task_once(start_gateway):
    gateway = start_gateway()

    def post(command="sleep 0.3; echo $RANDOM", path="/run"):
        return gateway.http.post(path, json=shell(command), headers={"Idempotency-Key": "k"})

    with ThreadPoolExecutor() as threads:
        replies = list(threads.map(lambda _: post().json(), range(4)))
    gateway.kill()
    gateway.start()
    assert replies == [post().json()] * 4
    assert list(parse([post(path="/stream").content]))[-1].data["task_id"] == replies[0]["task_id"]
    assert post("echo another").status_code == 422
    assert len(gateway.records("call.decided")) == 1


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_a_tar_round_trips(gateway, session, compress):
    binary = os.urandom(50_000_000 if compress is bytes else 3_000_000)
    archive = pack(
        file("./script", b"#!/bin/sh\necho ran", 0o755),
        file("private", mode=0o600),
        file("binary", binary),
        file("季度 报告.txt"),
        tar.Member("empty", "dir", 0o750),
        tar.Member("link", "link", 0o777, target="private"),
        tar.Member("out", "link", 0o777, target="/etc/passwd"),
    )
    archive = archive[:-1024] + header("hard", tarfile.LNKTYPE, target="private") + bytes(1024)
    path = f"/v1/sessions/{session}"
    gateway.http.put(f"{path}/workspace", content=compress(archive)).raise_for_status()
    assert gateway.result(shell("./script; cat link", session_id=session))["stdout"] == "ran\nx"
    assert unpack(gateway.http.get(f"{path}/workspace")) == {
        "script": (0o755, b"#!/bin/sh\necho ran"),
        "private": (0o600, b"x"),
        "hard": (0o600, b"x"),
        "binary": (0o644, binary),
        "季度 报告.txt": (0o644, b"x"),
        "empty": (0o750, ""),
        "link": (0o777, "private"),
        "out": (0o777, "/etc/passwd"),
    }
    response = gateway.http.get(f"{path}/files/季度 报告.txt")
    assert (response.content, response.headers["Content-Disposition"][:10]) == (b"x", "attachment")
    assert gateway.http.get(f"{path}/files/out").status_code == 404
    assert len(gateway.records("workspace.downloaded", session_id=session)) == 2


TWO = pack(file("a", b"a" * 2000), file("b"))
BAD_ARCHIVES = {
    "not a tar": (b"PK\x03\x04" + bytes(range(256)) * 9, 422),
    "empty": (b"", 422),
    "cut in a file": (TWO[:1000], 422),
    "cut between files": (TWO[:2560], 422),
    "a damaged header": (TWO[:2560] + b"?" + TWO[2561:], 422),
    "cut gzip": (gzip.compress(TWO)[:-6], 422),
    "going up": (pack(file("a/../../b")), 422),
    "absolute": (pack(file("/etc/b")), 422),
    "through a link": (pack(tar.Member("l", "link", 0, target="/etc"), file("l/b")), 422),
    "a hard link out": (header("h", tarfile.LNKTYPE, target="/etc/passwd") + bytes(1024), 422),
    "a device": (header("d", tarfile.CHRTYPE) + bytes(1024), 422),
    "a huge name": (
        gzip.compress(header("n", tarfile.GNUTYPE_LONGNAME, 1 << 33) + bytes(9999)),
        422,
    ),
    "a bomb": (gzip.compress(header("b", tarfile.REGTYPE, 1 << 40) + bytes(1 << 20)), 413),
}


@pytest.mark.parametrize("name", BAD_ARCHIVES)
def test_a_bad_archive_is_refused_and_changes_nothing(gateway, session, name):
    path, (archive, status) = f"/v1/sessions/{session}/workspace", BAD_ARCHIVES[name]
    gateway.http.put(path, content=pack(file("kept"))).raise_for_status()
    assert gateway.http.put(path, content=archive).status_code == status
    assert list(unpack(gateway.http.get(path))) == ["kept"]


@pytest.mark.parametrize("ending", ["exit 1", "sleep 600"])
def test_artifacts_come_back_from_a_failure_and_a_timeout(gateway, tmp_path, ending):
    command = f"mkdir r; echo ok > r/a.xml; ln -s /etc/passwd r/out; touch other; {ending}"
    options = ["--artifact", "r/**", "--output", tmp_path, "--timeout", "2s"]
    result = gateway.cli("run", *options, "sh", "-c", command)
    assert result.returncode == (1 if ending == "exit 1" else 124)
    assert [path.name for path in tmp_path.rglob("*")] == ["r", "a.xml"]
    assert b"r/out" in result.stderr


def test_a_workspace_too_large_for_its_container_says_so(gateway):
    upload = gateway.http.post("/v1/uploads", content=pack(file("f", bytes(40 << 20)))).json()
    body = gateway.run(shell("true", upload=upload["upload"], sandbox={"memory_mb": 64}), 413)
    assert "sandbox.memory_mb" in body["error"]["message"]


def test_a_full_quota_stops_its_key_until_retention_frees_it(start_gateway):
    gateway = start_gateway(limits__storage_mb_per_key=3)
    too_much = gateway.http.post("/v1/uploads", content=pack(file("f", bytes(4 << 20))))
    assert too_much.json()["error"]["code"] == "storage_full"
    task_id = gateway.run(shell("head -c 4000000 /dev/urandom > f"))["task_id"]
    assert gateway.run(shell("true"), 413)["error"]["code"] == "storage_full"
    assert gateway.cli("run", "true").returncode == 0

    def has_room():
        gateway.configure(limits__retention_days=1e-9)
        return gateway.http.post("/run", json=shell("true")).is_success

    eventually(has_room)
    assert gateway.http.get(f"/v1/tasks/{task_id}").status_code == 404
    assert gateway.records("call.finished", task_id=task_id)


def test_a_container_seeded_ahead_serves_one_call_of_its_own_session_alone(start_gateway):
    own = start_gateway(sandbox__pool_max=0)
    many = "touch $(seq 200); echo mine > /tmp/left"
    look = "ls | wc -l; ls /tmp/left; touch $RANDOM.$RANDOM"

    def seeded_ahead(body):
        used = own.records("call.finished", task_id=body["task_id"])[0]["container"]
        own.wait_until_gone(used)
        (waiting,) = eventually(own.containers)
        return waiting["Id"]

    def look_at(http, **fields):
        body = http.post("/run", json=shell(look, **fields)).json()
        record = own.records("call.finished", task_id=body["task_id"])[0]
        return body, body["calls"][0]["stdout"], record["container"]

    ahead = seeded_ahead(own.run(shell(many, session_id="s")))
    with own.http_as(own.new_key("other", "submitter")) as other:
        for http, session_id in ((other, "s"), (own.http, "t")):
            _, stdout, container = look_at(http, session_id=session_id)
            assert (stdout, container == ahead) == ("0\n", False)
    body, stdout, container = look_at(own.http, session_id="s")
    assert (stdout, container) == ("200\n", ahead)
    assert len(body["calls"][0]["changes"]) == 1

    _, stdout, _ = look_at(own.http, session_id="s", files={"new": ""})
    assert stdout == "202\n"
    own.http.delete("/v1/sessions/s").raise_for_status()
    assert look_at(own.http, session_id="s")[1] == "0\n"
    own.run(shell(many, session_id="s"))
    own.stop()
    assert not own.containers()
