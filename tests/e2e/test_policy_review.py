"""Policy from evidence."""

import json

import pytest

from tests.harness.gateway import Gateway, calls, python, shell


def run(*argv):
    return calls(("run_command", {"argv": argv}))


def write(path):
    return calls(("file_write", {"path": path, "content": "x"}))


@pytest.fixture(scope="module")
def worked(tmp_path_factory):
    """A gateway whose key `ci` has done some work."""
    with Gateway(tmp_path_factory.mktemp("worked")) as gateway:
        for task in (
            run("echo", 'a "b"'),
            run("ls") | {"env": {"TZ": "UTC"}},
            python("#" * 9000 + "x"),
        ):
            gateway.run(task)
        gateway.run(calls(*[("file_write", {"path": f"d*/{n}", "content": ""}) for n in range(21)]))
        gateway.run(shell("true", sandbox={"scope": "task"}), 403)
        gateway.run(shell("true") | {"tools": []}, 403)
        yield gateway


def test_explain_names_the_rule_and_runs_nothing(worked):
    before = len(worked.records("call.decided"))
    ask = ["policy", "explain", "--key", "ci", "--tool", "python", "--arguments", '{"code": ""}']
    allowed, denied = worked.cli(*ask), worked.cli(*ask, "--scope", "task")
    assert allowed.stdout.startswith(b'allow\n\n// policy.cedar:4\n@id("starter")')
    assert (denied.returncode, denied.stdout) == (126, b"deny: no rule of the policy permits it\n")
    assert len(worked.records("call.decided")) == before


def test_replay_lists_what_would_change_in_both_directions(worked):
    (worked.root / "new.cedar").write_text("""\ufeffpermit (principal, action, resource);\r
        @id("tail") forbid (principal, action == Action::"python", resource)
        when { context.args.code like "*#x" };""")
    answer = json.loads(worked.cli("policy", "replay", "new.cedar", "--json").stdout)
    changes = [(change["record"]["tool"], change["decision"]) for change in answer["changes"]]
    assert changes == [("python", "deny"), ("shell_command", "allow")]
    assert b"2 of 25 recorded calls" in worked.cli("policy", "replay", "new.cedar").stdout
    (worked.root / "new.cedar").write_text("\npermit (")
    assert b":2: " in worked.cli("policy", "replay", "new.cedar").stderr


def test_a_suggestion_covers_the_work_and_little_else(worked):
    draft = worked.cli("policy", "suggest", "--key", "ci").stdout.decode()
    (worked.root / "draft.cedar").write_text(draft)
    assert b"0 of 25" in worked.cli("policy", "replay", "draft.cedar").stdout
    with worked.policy(draft):
        for task in (run("ls"), write("d*/new")):
            worked.run(task)
        loaded = run("ls") | {"env": {"LD_PRELOAD": "x"}}
        for task in (run("ls", "/"), loaded, write("docs/a"), shell("true")):
            worked.run(task, 403)
        assert worked.cli("run", "ls").returncode == 126
