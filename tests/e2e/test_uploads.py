"""What a further upload does to a session, and what the gateway says of each artifact."""

import io
import json
import tarfile
from hashlib import sha256

import pytest

from fumehood_sdk import tar
from tests.harness.gateway import shell

LIST = "find . -mindepth 1 -printf '%P\\n' | sort"
TIME = 1_700_000_000_123_456_789


@pytest.fixture
def send(gateway):
    def upload(source, *paths, content=b"x"):
        members = [tar.Member(p, "file", 0o644, len(content), TIME, [content]) for p in paths]
        query = {"source": source} if source else {}
        answer = gateway.http.post("/v1/uploads", params=query, content=b"".join(tar.pack(members)))
        return answer.raise_for_status().json()["upload"]

    return upload


@pytest.fixture
def run(gateway, session):
    def in_session(upload, command="true"):
        task = shell(f"{command}; {LIST}", session_id=session, upload=upload)
        return gateway.result(task)["stdout"].split()

    return in_session


def test_a_further_upload_removes_what_its_source_no_longer_has(gateway, send, run):
    first = send("a", "kept", "gone", "edited", "old/deep/f", "used/f", "remade")
    run([first, send("b", "other")], "echo > made; echo > used/made; echo > edited; rm remade")
    run(None, "echo > remade")
    assert run(send("a", "kept")) == ["kept", "made", "other", "remade", "used", "used/made"]
    assert gateway.records("task.seeded")[-1]["removed"] == 6
    assert run(send("b")) == ["kept", "made", "remade", "used", "used/made"]


def test_a_path_belongs_to_the_source_that_sent_it_last(send, run):
    run([send("a", "both", "moved"), send("b", "both")])
    assert run([send("b", "both", "moved"), send("a")]) == ["both", "moved"]
    assert run(send("b", "moved")) == ["moved"]


def test_an_upload_with_no_source_removes_nothing(send, run):
    run(send(None, "first"))
    assert run(send(None, "second")) == ["first", "second"]


def test_a_file_and_a_folder_can_trade_places_between_uploads(send, run):
    run(send("a", "x", "y/f"))
    assert run(send("a", "x/f", "y")) == ["x", "x/f", "y"]


def test_files_folders_and_links_arrive_with_their_exact_times(gateway):
    members = [
        tar.Member("d", "dir", 0o750, mtime_ns=TIME),
        tar.Member("d/f", "file", 0o640, 0, TIME + 1),
        tar.Member("d/l", "link", 0o777, mtime_ns=TIME + 2, target="f"),
    ]
    upload = gateway.http.post("/v1/uploads", content=b"".join(tar.pack(members))).json()["upload"]
    look = "stat -c '%a %.9Y' d d/f d/l"
    expected = "750 1700000000.123456789\n640 1700000000.123456790\n777 1700000000.123456791\n"
    body = gateway.run(shell(look, look, upload=upload))
    assert [call["stdout"] for call in body["calls"]] == [expected, expected]


def test_a_call_that_changes_nothing_leaves_the_same_workspace(gateway):
    body = gateway.run(shell("true", files={"folder/with/no/time": ""}))
    (record,) = gateway.records("call.finished", task_id=body["task_id"])
    assert record["workspace"] == record["workspace_before"]


def test_each_artifact_says_how_it_was_uploaded_and_whether_it_is_named(
    gateway, session, send, run
):
    run(send("a", "same", "edited", "mode", "out/same"), "echo 1 > edited; chmod +x mode")
    task = shell("echo 2 > edited; touch same made out/made.xml", session_id=session)
    task_id = gateway.run(task | {"artifacts": ["*", "out/*.xml", "./mode"]})["task_id"]
    answer = gateway.http.get(f"/v1/tasks/{task_id}/artifacts")
    with tarfile.open(fileobj=io.BytesIO(answer.content)) as archive:
        facts = {m.name: json.loads(m.pax_headers["comment"]) for m in archive if m.isreg()}
    uploaded = {"source": "a", "uploaded": sha256(b"x").hexdigest(), "earlier": []}
    made = {"source": None, "uploaded": None, "changed": True, "earlier": []}
    assert facts == {
        "same": uploaded | {"named": False, "changed": False},
        "edited": uploaded | {"named": False, "changed": True},
        "mode": uploaded | {"named": True, "changed": True},
        "out/same": uploaded | {"named": False, "changed": False},
        "made": made | {"named": False},
        "out/made.xml": made | {"named": True},
    }


@pytest.mark.parametrize("upload", ["folder", ["0" * 64] * 65, [1]])
def test_a_bad_upload_field_is_explained(gateway, upload):
    error = gateway.run(shell("true", upload=upload), 422)["error"]
    assert error["message"].startswith("upload: give a digest")
