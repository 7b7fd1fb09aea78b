"""What can never match is reported, and what can is not."""

import json
import re
import shlex
from contextlib import nullcontext

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pydantic import ValidationError

from fumehood.admin.keys import NewKey
from fumehood.egress.paths import readings_of
from fumehood.policy import Question, RequestQuestion
from fumehood.policy.source import quote
from fumehood.policy.suggesting import Suggestion
from fumehood.rules import Snapshot
from fumehood.rules.findings import examine
from fumehood_sandbox import WorkspaceError, normalise

KNOWN = {"Key": {"ci", "local"}, "Secret": {"TOKEN"}, "Image": {"default"}}
SCHEMA = {
    "properties": {
        "stage": {"type": "string", "enum": ["dev", "prod"]},
        "bare": {"enum": ["dev", "prod"]},
        "count": {"type": "integer", "maximum": 9},
        "ticket": {"type": "string", "pattern": "^[A-Z]+-[0-9]+$"},
        "either": {"anyOf": [{"type": "string"}, {"type": "null"}]},
        "tags": {"type": "array"},
        "path": {"type": "string"},
        "to": {"type": "object", "properties": {"zone": {"type": "string", "const": "eu"}}},
    },
    "required": ["stage", "count", "ticket", "tags", "path", "to"],
}
TOOL = {"name": "ship", "parameters": SCHEMA, "handler": "python:ship"}
PLUGIN = {
    "plugins/ship/plugin.py": b"def ship(**arguments): pass",
    "plugins/ship/plugin.json": json.dumps({"name": "s", "version": "1", "tools": [TOOL]}).encode(),
}


def load(text):
    snapshot = Snapshot.compile({"policy.cedar": text.encode(), **PLUGIN})
    assert not snapshot.problems
    return snapshot


def check(text):
    return examine(load(text), KNOWN)


def rule(action, condition):
    scope = f'action == Action::"{action}"' if action else "action"
    return f"forbid (principal, {scope}, resource) when {{ {condition} }};"


PATH = "context.args.path"
NEVER = [
    ("file_write", f'{PATH} like "/workspace/conf/*"', '"conf/*"'),
    ("file_write", f'{PATH} like "/workspace/*"', '"*"'),
    ("file_write", rf'{PATH} like "./a\*b/*"', r'"a\*b/*"'),
    ("file_read", f'{PATH} == "./.env"', '".env"'),
    ("file_read", f'"a//b" == {PATH}', '"a/b"'),
    ("file_read", f'{PATH} != "a/../b"', '"b"'),
    ("file_list", f'{PATH} == "conf/"', '"conf"'),
    ("file_list", 'context["args"]["path"] == "/workspace"', '"."'),
    ("file_list", f'{PATH} == ""', '"."'),
    ("file_read", f'{PATH} like "/etc/*"', None),
    ("file_read", f'{PATH} like "../*"', None),
    ("file_read", f'!({PATH} like "*/../*")', None),
    ("file_read", f'{PATH} like "*//*"', None),
    ("file_read", f'["a", "/workspace/b"].contains({PATH})', '"b"'),
    ("connect", 'context.method == "delete"', '"DELETE"'),
    ("connect", 'context.method like "p*"', '"P*"'),
    ("connect", 'context.method != "Get"', '"GET"'),
    ("connect", '["PUT", "post"].containsAny([context.method])', '"POST"'),
    ("connect", '[context.method].contains("put")', '"PUT"'),
    ("connect", 'context.method == "GET" && context.method != "get"', '"GET"'),
    ("connect", 'context.method == "GET,POST"', None),
    ("connect", 'context.method == "*"', None),
    ("connect", 'context.method == "CONNECT"', None),
    ("network_request", 'context.args.method == "post"', '"POST"'),
    ("network_request", 'context.args.url like "a.test/*"', '"https://a.test/*"'),
    ("network_request", 'context.args.url like "http://é.test/*"', '"http://xn--9ca.test/*"'),
    ("network_request", 'context.args.url like "ftp://*"', None),
    ("connect", 'context.path like "admin/*"', '"/admin/*"'),
    ("connect", 'context.path like "https://a.test/admin/*"', '"/admin/*"'),
    ("connect", 'context.path == "/a%20b"', '"/a b"'),
    ("connect", 'context.path like "/p/a%2fb/*"', '"/p/a%2Fb/*"'),
    ("connect", 'context.path like "/search?q=*"', None),
    ("connect", 'context.query like "?a=*"', '"a=*"'),
    ("connect", 'context.query like "*q=a b*"', '"*q=a%20b*"'),
    ("connect", 'context.scheme == "HTTP"', '"http"'),
    ("connect", 'context.scheme != "https://"', '"https"'),
    ("connect", 'context.scheme like "ws*"', None),
    ("connect", "context.port == 0", None),
    ("connect", "context.port == -1", None),
    ("connect", "[443, 80800].contains(context.port)", None),
    ("connect", "context.port > 65535", None),
    ("connect", "1 > context.port", None),
    ("connect", 'context.tool == "Python"', '"python"'),
    ("use_secret", 'context.tool == "builtin"', None),
    ("connect", 'context.secrets.contains("$TOKEN")', '"TOKEN"'),
    ("use_secret", 'resource == Secret::"my-token"', None),
    ("python", 'context.scope == "Task"', '"task"'),
    ("python", 'context.scope == "session"', None),
    ("python", 'context.env.containsAny(["A", "DEBUG=1"])', '"DEBUG"'),
    ("python", '["LD_*"].containsAll(context.env)', None),
    ("python", 'principal == Key::"Local"', 'Key::"local"'),
    ("python", 'principal in [Key::"ci", Key::"two words"]', None),
    ("python", '[Key::"*"].contains(principal)', None),
    ("python", 'principal == Role::"admin"', None),
    ("python", 'resource == Image::""', None),
    ("python", 'resource == Host::"a.test"', None),
    ("python", 'action == Action::"file_read"', None),
    ("python", "context.args has path", None),
    ("python", "resource is Secret", None),
    (None, 'action == Action::"builtin"', None),
    (None, f'action == Action::"file_read" && {PATH} == "./a"', '"a"'),
    (None, 'context has method && context.method == "put"', '"PUT"'),
    (None, 'if resource is Host then context.method == "put" else false', '"PUT"'),
    ("run_command", 'context.program == "git push"', None),
    ("run_command", 'context.program like "rm -rf*"', None),
    ("run_command", 'context.program == "/usr/bin/git push"', None),
    ("run_command", 'context.program == "./run.sh --all"', None),
    ("run_command", r'context.command_line == "echo \"a b\""', "\"echo 'a b'\""),
    ("run_command", 'context.command_line like "git  push*"', '"git push*"'),
    ("ship", 'context.args.stage == "Prod"', '"prod"'),
    ("ship", 'context.args.stage != "production"', None),
    ("ship", 'context.args.stage like "stag*"', None),
    ("ship", "context.args.count == 10", None),
    ("ship", 'context.args.ticket == "bill-1"', None),
    ("ship", 'context.args.to has zone && context.args.to.zone == "EU"', '"eu"'),
    ("ship", 'context.args has bare && context.args.bare == "prod"', r'"\"prod\""'),
    ("ship", 'context.args has either && context.args.either == "a"', r'"\"a\""'),
    ("ship", 'context.args has either && context.args.either like "a*"', r'"\"a*\""'),
    ("ship", 'context.args.tags == "[1, 2]"', '"[1,2]"'),
    ("connect", 'context.method == "PUT" && context.method == "POST"', None),
    ("file_read", f'{PATH} like "*.pem" && {PATH} like "*.key"', None),
    ("file_read", f'{PATH} like "a/*" && {PATH} == "b"', None),
]


@pytest.mark.parametrize(("action", "condition", "spelling"), NEVER)
def test_what_can_never_match_is_reported_with_the_spelling_that_would(action, condition, spelling):
    (mistake,) = check(rule(action, condition)).mistakes
    assert re.match("policy.cedar:1: .*can never match", mistake)
    assert (mistake.partition("; write ")[2] or None) == spelling
    if spelling:
        wrong = mistake.split(": ", 1)[1].partition(" can never")[0]
        assert not check(rule(action, condition.replace(wrong, spelling))).mistakes


@pytest.mark.parametrize(
    ("action", "condition"),
    [
        ("file_read", f'{PATH} like "*" || {PATH} like ".*" || {PATH} like "*..*"'),
        ("file_read", f'{PATH} like "*/.git/*" || {PATH} like "**/a" || {PATH} like "a/*/*."'),
        ("file_list", f'{PATH} == "." || {PATH} == "workspace/é b"'),
        ("file_read", f'{PATH} like "a/*" && {PATH} like "a/b*" && {PATH} like "*.py"'),
        ("file_read", f'{PATH} like "conf/*" || {PATH} like "/workspace/conf/*"'),
        ("connect", '["GET", "get", "M-SEARCH"].contains(context.method)'),
        ("connect", 'context.method != "GET" && context.method != "get"'),
        ("connect", 'context.path like "*" && context.path like "*.json" && context.query == ""'),
        ("connect", 'context.path like "/p/a%2Fb/*" || context.path like "*//*"'),
        ("connect", 'context.path == "/100%" || context.path == "/é b/" || context.path == "/"'),
        ("connect", 'context.path like "*/../*" || context.path like "/rooms/#a*"'),
        ("connect", 'context.scheme like "http*" && context.port <= 65535 && 1 <= context.port'),
        ("connect", 'context.tool == "ship" || context.tool like "file_*"'),
        ("network_request", 'context.args.url like "*.test/*" || context.args.url like "http*"'),
        ("network_request", 'context.args.url like "*é b*" || context.args.url like "http://a:*"'),
        ("network_request", r'context.args.headers like "*\"Cookie\"*"'),
        ("network_request", 'context.args.headers == "{}" && context.args.body == "a  b"'),
        ("run_command", 'context.program == "/opt/My App/run" || context.program like "*/sh"'),
        ("run_command", 'context.command_line like "git *" || context.command_line like "* | sh*"'),
        ("run_command", 'context.command_line like "sh -c \'a  *"'),
        ("shell_command", 'context.args.command like "cat /workspace/./a  | b*"'),
        ("ship", f'{PATH} like "/workspace/*" && context.args.stage like "p*"'),
        ("ship", 'context.args.ticket like "BILL-*" && context.args.count > 100'),
        ("ship", r'context.args.tags like "[\"a\"*" || context.args.tags like "*a*"'),
        ("python", 'false && principal in Role::"admin" && principal is Key'),
        ("python", f'!(context.args has path) || {PATH} like "a/*"'),
        ("python", 'resource != Host::"a.test" && action in Action::"builtin"'),
        (None, 'action != Action::"python" && [Action::"ship"].contains(action)'),
        (None, '!(action in Action::"builtin") && context has args.stage'),
    ],
)
def test_a_valid_rule_raises_no_alarm(action, condition):
    found = check(rule(action, condition))
    assert (found.mistakes, found.warnings) == ([], [])


@pytest.mark.parametrize(
    ("action", "condition", "warning"),
    [
        ("python", 'principal == Key::"locl"', "there is no key `locl`; did you mean local?"),
        ("python", 'resource == Image::"python:3.12"', "there is no image `python:3.12`"),
        ("use_secret", 'resource == Secret::"token"', "no secret `token`; did you mean TOKEN?"),
        ("connect", 'context.secrets.contains("OTHER")', "there is no secret `OTHER`"),
        ("connect", 'context.path like "/a//b/*"', 'the reading "/a/b/*"'),
        ("file_read", f'{PATH} == "docs/*"', "a wildcard only after `like`"),
        (None, f'context has args.path && {PATH} == "./a"', 'for file_list, "./a" can never'),
    ],
)
def test_what_could_match_one_day_is_a_warning(action, condition, warning):
    found = check(rule(action, condition))
    assert not found.mistakes
    assert warning in found.warnings[0]


def test_a_program_with_arguments_is_pointed_to_the_command_line():
    (mistake,) = check(rule("run_command", 'context.program like "git push*"')).mistakes
    assert mistake.endswith('use `context.command_line like "git push*"`')


def test_each_mistake_is_reported_at_its_own_line():
    text = """\ufeff// é "put"
        @id("put") @approval
        permit (
          principal// a comment
          is Key in Key::"CI", // Key::"CI"
          action == Action::"connect",
          resource
        ) when { context["query"] == "put" && context.port != 0 + 443 }
        unless {
          ["put",
           "GET"].contains(context.method) || context.path like
             "put*" ||
          context.port == 0
        };
        forbid (principal, action in Action::"builtin", resource) when { context.scope == "call" &&
          context has method };"""
    found = check(text.replace("\n", "\r\n"))
    assert [int(mistake.split(":")[1]) for mistake in found.mistakes] == [5, 10, 12, 13, 16]


def test_a_rule_that_can_never_match_loads_and_decides_as_it_is_written():
    never = rule("file_read", f'{PATH} == "/workspace/a"')
    snapshot = load(f"permit (principal, action, resource);\n{never}")
    question = Question("ci", [], snapshot.tools["file_read"], {"path": "a"}, "default", "call")
    assert snapshot.policy.decide(question).verdict == "allow"


@pytest.mark.parametrize("link", ["true || ", "true && ", "if true then true else "])
def test_the_longest_rule_is_checked(link):
    assert check(rule("python", f'{link * 395} principal == Key::"A"')).mistakes


PIECES = st.lists(st.sampled_from([*"a.//é *%2F;\\", "..", "workspace"]), max_size=8).map("".join)


@st.composite
def patterns_that_match(draw, text):
    start, end = sorted(draw(st.integers(0, len(text))) for _ in range(2))
    before, after = (quote(part)[1:-1].replace("*", r"\*") for part in (text[:start], text[end:]))
    return f'"{before}*{after}"'


@given(PIECES, st.data())
def test_no_pattern_that_matches_a_files_path_is_a_mistake(text, data):
    try:
        path = normalise(text)
    except WorkspaceError:
        assume(False)
    condition = f"{PATH} == {quote(path)} && {PATH} like {data.draw(patterns_that_match(path))}"
    assert not check(rule("file_read", condition)).mistakes


@given(PIECES, st.data())
def test_no_pattern_that_matches_a_requests_path_is_a_mistake(text, data):
    try:
        path = readings_of(f"/{text}")[0]
    except ValueError:
        assume(False)
    condition = f"context.path like {data.draw(patterns_that_match(path))}"
    assert not check(rule("connect", condition)).mistakes


@given(st.lists(st.text("a '\"*|$é\n", max_size=4), max_size=3), st.data())
def test_a_suggested_rule_has_no_mistake(words, data):
    tool, suggestion = load("").tools["run_command"], Suggestion("ci")
    suggestion.add(Question("ci", [], tool, {"argv": ["git", *words]}, "default", "call"))
    assert not check(suggestion.cedar()).mistakes
    pattern = data.draw(patterns_that_match(shlex.join(["git", *words])))
    assert not check(rule("run_command", f"context.command_line like {pattern}")).mistakes


TESTS = [
    'action == Action::"python"',
    'action != Action::"connect"',
    'action in [Action::"builtin", Action::"use_secret"]',
    '[Action::"ship", Action::"connect"].contains(action)',
    'resource == Host::"a.test"',
    'resource != Image::"default"',
    "resource is Secret",
    'principal in Role::"submitter"',
    "context has tool",
    "context has args.path",
    '(context has method && context.method == "GET")',
    '(context has scope && context.scope like "c*")',
]
CONDITIONS = st.recursive(
    st.sampled_from(TESTS),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(["!({})", "({} && {})", "({} || {})", "(if {} then {} else {})"]),
        inner,
        inner,
        inner,
    ),
    max_leaves=9,
)


@given(st.lists(CONDITIONS, min_size=1, max_size=3).map(" && ".join))
def test_cedar_never_matches_a_rule_that_is_said_never_to_match(condition):
    snapshot = load(rule(None, condition))
    if not any("the rule can never" in text for text in examine(snapshot, KNOWN).mistakes):
        return
    policy, who = snapshot.policy, ("ci", ["submitter"])
    ship = {"stage": "dev", "count": 1, "ticket": "A-1", "tags": [], "path": "a", "to": {}}
    calls = {"python": {"code": ""}, "file_read": {"path": "a"}, "ship": ship}
    decisions = [
        *(
            policy.decide(Question(*who, snapshot.tools[n], calls[n], "default", "call"))
            for n in calls
        ),
        policy.ask(*who, "use_secret", ("Secret", "TOKEN"), {"tool": "python"}),
        policy.decide_request(
            RequestQuestion(*who, "python", "https", "a.test", 443, "GET", "/", "", [])
        ),
    ]
    assert all(decision.is_by_default for decision in decisions)


@given(st.text("aZ0_.@- $", max_size=3) | st.sampled_from(["a" * 64, "a" * 65]))
def test_a_name_is_a_mistake_just_if_no_key_can_have_it(name):
    is_mistake = bool(check(rule("python", f'principal == Key::"{name}"')).mistakes)
    with pytest.raises(ValidationError) if is_mistake else nullcontext():
        NewKey(name=name, roles=["submitter"])
