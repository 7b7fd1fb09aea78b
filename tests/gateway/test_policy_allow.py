"""Each value that is given to `policy allow` counts."""

from itertools import product

import pytest

from fumehood.errors import GatewayError
from fumehood.parsing import validate
from fumehood.policy import Question, RequestQuestion
from fumehood.policy.authoring import Permit
from fumehood.rules import Snapshot


def load(**fields):
    return Snapshot.compile({"policy.cedar": validate(Permit, fields).cedar(set()).encode()})


def allowed(verdict, *choices):
    """Of all combinations, those that are allowed."""
    return [each for each in product(*choices) if verdict(*each).verdict == "allow"]


def test_each_combination_for_calls_is_permitted_and_no_other():
    keys, tools, images = ["a", "b"], ["file_read", "file_list"], ["default", "big"]
    rules = load(key=keys, tool=tools, image=images, path=["x/*", "y"])

    def verdict(key, tool, image, path, scope):
        question = Question(key, [], rules.tools[tool], {"path": path}, image, scope)
        return rules.policy.decide(question)

    tried = [*keys, "c"], tools, [*images, "z"], ["x/1", "y", "z"], ["call", "task"]
    assert allowed(verdict, *tried) == list(product(keys, tools, images, ["x/1", "y"], ["call"]))


def test_each_combination_for_requests_is_permitted_and_no_other():
    roles, tools, hosts = ["submitter", "admin"], ["python", "run_command"], ["a.test", "b.test"]
    rules = load(role=roles, tool=tools, host=hosts, method=["get", "PUT"], path=["/a", "/b"])

    def verdict(role, tool, host, method, path):
        question = RequestQuestion("k", [role], tool, "https", host, 443, method, path, "", [])
        return rules.policy.decide_request(question)

    wanted = roles, tools, hosts, ["GET", "PUT"], ["/a", "/b"]
    assert allowed(verdict, *([*each, "other"] for each in wanted)) == list(product(*wanted))


def test_each_program_scope_and_secret_counts():
    commands = load(key="k", tool="run_command", program=["a", "b"], scope=["task", "call"])
    secrets = load(key="k", secret=["A", "B"]).policy

    def run(program, scope):
        tool = commands.tools["run_command"]
        return commands.policy.decide(Question("k", [], tool, {"argv": [program]}, "i", scope))

    def use(name):
        return secrets.ask("k", [], "use_secret", ("Secret", name), {"tool": "python"})

    assert allowed(run, "abc", ["call", "task"]) == list(product("ab", ["call", "task"]))
    assert allowed(use, "ABC") == [("A",), ("B",)]


def test_a_body_with_nulls_and_the_default_scope_gives_one_rule():
    body = dict.fromkeys(Permit.model_fields) | {"key": "k", "host": "A.test", "scope": "call"}
    assert validate(Permit, body | {"method": "get"}).cedar({"k-A.test"}) == (
        '@id("k-A.test-2")\npermit (principal == Key::"k", action == Action::"connect", '
        'resource == Host::"a.test")\nwhen { context.method == "GET" };\n'
    )


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"host": "a.test", "image": "big"}, "`image`"),
        ({"secret": "A", "tool": "python", "image": "big"}, "`image`"),
        ({"host": "a.test", "scope": ["call"]}, "`scope`"),
        ({"secret": "A", "scope": "task"}, "`scope`"),
        ({"tool": "python", "scope": "tsk"}, "^scope.0: Input should be 'call' or 'task'$"),
        ({"secret": "A", "path": "a"}, "`path`"),
        ({"host": "a.test", "tool": "run_command", "program": "curl"}, "`program`"),
        ({"tool": ["run_command", "python"], "program": "ls"}, "`program`"),
        ({"tool": "network_request", "method": "GET"}, "`method`"),
        ({"tool": "python", "role": "admin"}, "either a key or a role"),
        ({"tool": "file_read", "path": []}, "path: give from 1 to 64"),
        ({"tool": list("abcdefghijklmnopq"), "image": list("abcdefghijklmnopq")}, "256 rules"),
    ],
)
def test_a_value_that_would_not_count_is_refused(fields, message):
    with pytest.raises(GatewayError, match=message):
        load(key="k", **fields)
