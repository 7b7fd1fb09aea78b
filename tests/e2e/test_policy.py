"""Nothing runs unless it is allowed twice."""

import shlex

import pytest

from tests.harness.gateway import calls, python, shell


def assert_denied(gateway, task):
    body = gateway.run(task, 403)
    (decided,) = gateway.records("call.decided", task_id=body["task_id"], decision="deny")
    assert not gateway.records("call.finished", task_id=body["task_id"], call_id=decided["call_id"])
    assert body["calls"][-1]["status"] == body["error"]["code"] == "denied"
    return body["error"]["message"]


@pytest.mark.parametrize("tools", [None, [], ["python"]])
def test_the_tasks_allowlist_comes_first(gateway, tools):
    assert "allowlist" in assert_denied(gateway, shell("true") | {"tools": tools})


def test_default_tools_serve_a_task_that_names_none(start_gateway):
    gateway = start_gateway(tasks__default_tools="python")
    assert gateway.result(python("pass") | {"tools": None})["status"] == "ok"
    assert_denied(gateway, python("pass") | {"tools": []})


def test_a_denial_gives_the_line_that_allows_just_that(gateway):
    task = calls(("run_command", {"argv": ["echo", "hi"]}))
    with gateway.policy(""):
        command = assert_denied(gateway, task).partition("with: ")[2]
        gateway.cli(*shlex.split(command)[1:]).check_returncode()
        assert gateway.result(task)["stdout"] == "hi\n"
        assert_denied(gateway, calls(("run_command", {"argv": ["ls"]})))


def test_an_edit_counts_from_the_next_call_and_is_on_record(gateway):
    permit = "permit (principal, action, resource);"
    for _ in range(5):
        with gateway.policy(permit):
            gateway.run(python("pass"))
            with gateway.policy(permit.replace("permit", "forbid")):
                assert "policy.cedar:1 forbids" in assert_denied(gateway, python("pass"))
    loaded, decided = gateway.records("policy.loaded")[-1], gateway.records("call.decided")[-1]
    assert (loaded["policy"], loaded["seq"] < decided["seq"]) == (decided["policy"], True)


def test_while_the_policy_is_invalid_every_call_is_denied(gateway):
    text = "permit (principal, action, resource);\nforbid (principal, action, resorce);"
    with gateway.policy(text):
        assert "policy.cedar:2" in assert_denied(gateway, python("pass"))
        ready, check = gateway.http.get("/readyz"), gateway.cli("policy", "check")
        assert (ready.status_code, check.returncode) == (503, 1)
        assert "policy.cedar:2" in ready.text
        assert check.stderr.startswith(b"policy.cedar:2")
    assert gateway.http.get("/readyz").status_code == 200


def test_a_deleted_policy_denies_and_does_not_come_back(start_gateway):
    gateway = start_gateway()
    gateway.stop()
    (gateway.data / "policy.cedar").unlink()
    assert "No such file" in assert_denied(gateway.start(), python("pass"))


def test_a_rule_can_see_the_tasks_variables(gateway):
    rule = 'permit (principal, action in Action::"call", resource) when { context.env.isEmpty() };'
    with gateway.policy(rule):
        gateway.run(python("pass"))
        assert_denied(gateway, python("pass", env={"LD_PRELOAD": "x.so"}))


def test_the_products_own_edit_is_validated_first(gateway):
    before = (gateway.data / "policy.cedar").read_bytes()
    result = gateway.cli("policy", "allow", "--key", "ci", "--tool", "pyton")
    assert b"did you mean python?" in result.stderr
    assert (gateway.data / "policy.cedar").read_bytes() == before


def test_a_draft_is_checked_with_no_gateway(home):
    (home.root / "draft.cedar").write_text(
        '\n\npermit (principal, action == Action::"x", resource);'
    )
    result = home.cli("policy", "check", "draft.cedar")
    assert (result.returncode, result.stderr[:14]) == (1, b"draft.cedar:3:")
    assert not home.data.exists()
