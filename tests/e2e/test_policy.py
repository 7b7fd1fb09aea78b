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


ALL = "permit (principal, action, resource);\n"
NEVER = 'forbid (\n  principal == Key::"CI",\n  action, resource);\n'
UNKNOWN = 'forbid (principal == Key::"cj", action, resource);\n'


def test_a_rule_that_can_never_match_fails_the_check_and_nothing_else(gateway):
    with gateway.policy(ALL + NEVER):
        check, doctor = gateway.cli("policy", "check"), gateway.cli("doctor")
        assert (check.returncode, doctor.returncode) == (1, 1)
        assert check.stderr.startswith(b'policy.cedar:3: Key::"CI" can never match')
        assert b"FAILED  policy   policy.cedar:3" in doctor.stdout
        assert gateway.http.get("/readyz").status_code == 200
        gateway.run(python("pass"))
        gateway.allow("python")


def test_a_key_that_does_not_exist_is_a_warning_in_the_policy_and_in_a_draft(gateway):
    (gateway.root / "draft.cedar").write_text(UNKNOWN)
    token = gateway.new_key("policy-reader", "auditor")
    remote = {"FUMEHOOD_URL": gateway.url, "FUMEHOOD_TOKEN": token}
    with gateway.policy(UNKNOWN):
        for draft, env in ([], {}), (["draft.cedar"], {}), (["draft.cedar"], remote):
            result = gateway.cli("policy", "check", *draft, env=env)
            assert result.returncode == 0
            assert b".cedar:1: there is no key `cj`; did you mean ci?" in result.stderr


def test_a_submitter_learns_nothing_of_the_rules_from_a_check(gateway):
    (gateway.root / "draft.cedar").write_text(NEVER)
    remote = {"FUMEHOOD_URL": gateway.url, "FUMEHOOD_TOKEN": gateway.token}
    with gateway.policy(NEVER):
        assert gateway.http.post("/v1/policy/check", json={}).status_code == 403
        assert b"takes an admin or an auditor" in gateway.cli("policy", "check", env=remote).stderr
    assert b"draft.cedar:2: " in gateway.cli("policy", "check", "draft.cedar", env=remote).stderr


def test_repeated_flags_are_all_written_or_none_is(gateway):
    allow = ["policy", "allow", "--key=ci", "--key=local", "--tool=file_list", "--path=."]
    with gateway.policy(""):
        for flag, cause in [
            ("--path=/workspace/a/*", b'write "a/*"'),
            ("--tool=python", b"`args.path`"),
            ("--key=nobody", b"there is no key nobody"),
        ]:
            assert cause in gateway.cli(*allow, flag).stderr
        assert not (gateway.data / "policy.cedar").read_bytes()
        result = gateway.cli(*allow, "--path=a/*", "--image=default", "--image=later")
        assert result.stdout.count(b"permit") == 4
        assert result.stderr.startswith(b"warning: there is no image `later`")
        gateway.run(calls(("file_list", {})))
        assert_denied(gateway, calls(("file_list", {"path": "b"})))


@pytest.mark.parametrize(
    "flags", [["--method=POST"], ["--url=https://a.test", "--image=big"], ["--url=x", "--env=A"]]
)
def test_explain_refuses_a_flag_that_would_not_count(home, flags):
    result = home.cli("policy", "explain", "--tool=python", *flags)
    assert (b"--url" in result.stderr, home.data.exists()) == (True, False)
