"""Calls that wait for a person."""

import json
import subprocess

import pytest

from tests.harness.gateway import FUMEHOOD, eventually, shell

ASK = '@id("look") @approval("it is risky") permit (principal, action, resource);'


@pytest.fixture
def waiting(gateway):
    """A task's remaining events, and the id of the approval that it waits for."""
    with gateway.policy(ASK):
        events = gateway.sdk.stream(**shell("echo ran", timeouts={"total_ms": 170_000}))
        assert next(events).type == "tool_call"
        yield events, next(events).data["approval_id"]
        events.close()


def test_an_approved_call_runs_once_and_who_approved_is_on_record(gateway, waiting):
    events, approval_id = waiting
    (listed,) = json.loads(gateway.cli("approvals", "list", "--json").stdout)
    assert listed["subject"]["arguments"] == {"command": "echo ran"}
    assert gateway.status()["calls"]["running"] == 0
    gateway.cli("approvals", "approve", approval_id, "--comment", "fine").check_returncode()
    assert list(events)[-1].data["content"] == "ran\n"
    assert gateway.cli("approvals", "approve", approval_id).returncode == 125
    _, asked, _, answered, allowed, *_ = gateway.records(task_id=listed["task_id"])
    assert (asked["decision"], allowed["decision"]) == ("approval", "allow")
    assert (answered["actor"]["key"], answered["digest"]) == ("owner", listed["digest"])


def test_a_denial_gives_its_comment(gateway, waiting):
    events, approval_id = waiting
    gateway.cli("approvals", "deny", approval_id, "--comment", "not now").check_returncode()
    assert list(events)[-1].data["message"] == "owner did not approve it: not now"


def test_the_policy_is_asked_again_afterwards(gateway, waiting):
    events, approval_id = waiting
    with gateway.policy(ASK + "forbid (principal, action, resource);"):
        gateway.cli("approvals", "approve", approval_id).check_returncode()
        assert list(events)[-1].data["code"] == "denied"


def test_a_caller_that_leaves_withdraws_it(gateway, waiting):
    waiting[0].close()
    eventually(lambda: not gateway.owner.request("GET", "/v1/approvals")["approvals"])
    assert gateway.cli("approvals", "approve", waiting[1]).returncode == 125


def test_no_key_approves_its_own_call_and_expiry_denies(start_gateway):
    gateway = start_gateway(approvals__expiry_ms=3000)
    both = gateway.http_as(gateway.new_key("both", "submitter", "approver"))
    with gateway.policy(ASK):
        task_id = both.post("/v1/tasks", json=shell("true", timeouts={"total_ms": 500})).json()[
            "task_id"
        ]
        (approval,) = eventually(lambda: both.get("/v1/approvals").json()["approvals"])
        answer = both.post(f"/v1/approvals/{approval['approval_id']}", json={"approve": True})
        assert answer.status_code == 403
        assert "before the approval expired" in both.get(f"/v1/tasks/{task_id}/events").text
    assert not gateway.records("call.finished")


@pytest.fixture
def local_run(gateway):
    """A `fumehood run` that waits, and the id of its approval."""
    command = [FUMEHOOD, "run", "--", "echo", "ran"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with gateway.policy(ASK), subprocess.Popen(command, env=gateway.env, **pipes) as run:
        (approval,) = eventually(lambda: gateway.owner.request("GET", "/v1/approvals")["approvals"])
        yield run, approval["approval_id"]
        run.kill()


def test_local_and_owner_are_one_person_so_another_must_approve(gateway, local_run):
    run, approval_id = local_run
    refused = gateway.cli("approvals", "approve", approval_id)
    assert (refused.returncode, b"--role approver" in refused.stderr) == (126, True)
    assert not gateway.records("approval.answered", approval_id=approval_id)
    other = {"FUMEHOOD_URL": gateway.url, "FUMEHOOD_TOKEN": gateway.new_key("second", "approver")}
    gateway.cli("approvals", "approve", approval_id, env=other).check_returncode()
    assert run.communicate()[0] == b"ran\n"
    assert gateway.records("approval.answered", approval_id=approval_id, by_asker=False)


def test_denying_ones_own_call_is_on_record_as_the_askers_doing(gateway, local_run):
    run, approval_id = local_run
    gateway.cli("approvals", "deny", approval_id).check_returncode()
    assert b"local did not approve it" in run.communicate()[1]
    assert gateway.records("approval.answered", approval_id=approval_id, by_asker=True)
    assert gateway.records("call.decided", approval_id=approval_id, answered_by="local")
