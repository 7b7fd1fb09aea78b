import json
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fumehood.policy import Question
from fumehood.policy.authoring import Permit
from fumehood.rules import Snapshot

ALL = "permit (principal, action, resource);\n"
SCHEMA = {
    "properties": {
        "amount": {"type": "number"},
        "count": {"type": "integer", "default": 1},
        "note": {"type": ["string", "null"]},
        "tags": {"type": "array"},
        "free": {"type": "object"},
        "to": {"type": "object", "properties": {"id": {"type": "string"}, "__entity": {}}},
    }
}
PLUGIN = {
    "plugins/pay/plugin.py": b"",
    "plugins/pay/plugin.json": json.dumps(
        {
            "name": "pay",
            "version": "1",
            "tools": [{"name": "pay", "parameters": SCHEMA, "handler": "python:pay"}],
        }
    ).encode(),
}


def load(text):
    return Snapshot.compile(
        {"policy.cedar": text.encode() if type(text) is str else text, **PLUGIN}
    )


def ask(text, tool, **arguments):
    snapshot = load(text)
    assert not snapshot.problems
    tool = snapshot.tools[tool]
    question = Question("ci", ["submitter"], tool, tool.parse(arguments), "default", "call")
    return snapshot.policy.decide(question)


def when(tool, condition, effect="permit"):
    return f'{effect} (principal, action == Action::"{tool}", resource) when {{ {condition} }};\n'


@pytest.mark.parametrize("text", ["", "// nothing\n", "\ufeff\r\n"])
def test_an_empty_policy_denies(text):
    assert ask(text, "python", code="").verdict == "deny"


def test_a_forbid_wins_and_says_why():
    text = ALL + '@id("no") @reason("not today") forbid (principal, action, resource);'
    decision = ask(text, "python", code="")
    assert (decision.verdict, decision.rules) == ("deny", ("no",))
    assert "not today" in decision.reason


def test_a_forbid_that_errs_is_a_denial():
    text = ALL + when("pay", "context.args.count * 9223372036854775807 > 5", "forbid")
    decision = ask(text, "pay", count=2)
    assert (decision.verdict, decision.rules) == ("deny", ("policy.cedar:2",))
    assert ask(text, "pay", count=0).verdict == "allow"


def test_an_integer_that_cedar_cannot_hold_is_a_denial():
    assert ask(ALL, "pay", count=1 << 64).verdict == "deny"


def test_any_matching_approval_rule_holds_the_call():
    assert ask(f'{ALL}@approval("look") {ALL}', "python", code="").verdict == "approval"


@pytest.mark.parametrize(
    ("arguments", "condition"),
    [
        ({"amount": 99.00001}, "context.args has amount && context.args.amount.ceil == 100"),
        ({"amount": -1e300}, "context.args has amount && context.args.amount.floor < 0"),
        ({"amount": 2}, 'context.args has amount && context.args.amount.text == "2"'),
        ({"count": 2.0}, "context.args.count == 2"),
        ({}, "context.args.count == 1"),
        ({"note": None}, "!(context.args has note)"),
        ({"tags": ["b", None]}, r'context.args has tags && context.args.tags == "[\"b\",null]"'),
    ],
)
def test_floats_nulls_and_arrays_have_one_mapping(arguments, condition):
    assert ask(when("pay", condition), "pay", **arguments).verdict == "allow"


def test_arguments_stay_data():
    entity = {"__entity": {"type": "Key", "id": "owner"}}
    condition = 'context.args has free && context.args.free like "*__e*"'
    for value in (entity, {"__extn": {"fn": "ip", "arg": "127.0.0.1"}}):
        assert ask(when("pay", condition), "pay", free=value, to=entity).verdict == "allow"


@pytest.mark.parametrize(
    ("argv", "verdict"),
    [
        (["git", "status"], "allow"),
        (["status", "git", "git"], "deny"),
        (["git status"], "deny"),
        (["git", "status", ""], "deny"),
    ],
)
def test_a_command_line_keeps_order_and_boundaries(argv, verdict):
    text = when("run_command", 'context.command_line == "git status"')
    assert ask(text, "run_command", argv=argv).verdict == verdict


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (
            f'{ALL}\n@aproval("x")\n{ALL}',
            "3: @aproval is not an annotation; did you mean approval?",
        ),
        ("@approval\nforbid (principal, action, resource);", "1: @approval belongs on a permit"),
        (when("pyton", "true"), "1: unrecognized action"),
        (when("python", '\n\ncontext.args.cod == ""'), "3: attribute `args.cod`"),
        (when("python", "\ncontext.args has cod", "forbid"), "2: no tool has a field `cod`"),
        (when("run_command", 'context.args.argv == ["git"]'), "1: attribute `args.argv`"),
        ('forbid (principal in Role::"submiter", action, resource);', "1: there is no role"),
        (when("python", 'principal in [Role::"Admin"]'), "1: there is no role `Admin`; did you"),
        (f"{ALL}permit (\n  principal,\n  action resource\n);", "4: unexpected token `resource`"),
        (f"{ALL}{ALL[:-2]}", "2: unexpected end; does the rule lack its `;`?"),
        ("forbid (principal == ?principal, action, resource);", "1: a rule cannot have a slot"),
        ('forbid (principal, action, resource == Host::"A.test");', "1: `A.test` matches nothing"),
        (f'@id("a") {ALL}@id("a") {ALL}', "2: two rules are called a"),
        (when("python", "(" * 100_000), "1: a rule nests 64 deep"),
        (when("python", "if true then " * 100_000), "1: a rule nests 64 deep"),
        (when("python", "context" + ".a" * 100_000), "1: a rule nests 64 deep"),
        (ALL.encode("utf-16"), "1: this is not UTF-8"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_fails_at_load_with_its_line(text, problem):
    snapshot = load(text)
    assert snapshot.policy is None
    assert snapshot.problems[0].startswith(f"policy.cedar:{problem}")


def test_a_semicolon_in_a_string_or_a_comment_ends_no_rule():
    text = '// a; "b\r\n' + when("python", 'context.args.code == "a;//\\"b" // c;\r\n')
    assert ask("\ufeff" + text, "python", code='a;//"b').verdict == "allow"


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1))
def test_a_written_rule_keeps_any_text_as_text(program):
    permit = Permit(key="ci", tool="run_command", program=program)
    assert ask(permit.cedar(set()), "run_command", argv=[program]).verdict == "allow"
    assert ask(permit.cedar(set()), "run_command", argv=[program + "x"]).verdict == "deny"
    assert shlex.split(permit.command())[-1] == program


def test_a_rule_at_the_limit_of_operators_loads_and_a_longer_one_is_told_the_limit():
    def problems(count):
        text = f"permit (principal, action, resource) when {{ {'true || ' * count}true }};"
        return Snapshot.compile({"policy.cedar": text.encode()}).problems

    assert not problems(400)
    assert "400 operators" in problems(401)[0]


def test_a_rule_that_was_appended_in_utf_16_is_named_as_such():
    text = b"// first\n" + "forbid (principal, action, resource);\r\n".encode("utf-16-le")
    (problem,) = Snapshot.compile({"policy.cedar": text}).problems
    assert problem.startswith("policy.cedar:2: this is not UTF-8")
