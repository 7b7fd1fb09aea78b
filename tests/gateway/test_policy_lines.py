"""An error in a rule of several lines is reported at its own line."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fumehood.policy.source import tokens
from fumehood.rules import Snapshot

RULE = """\
// Règles; voir "à côté" 日本語
permit (principal, action, resource);

@id("method")
@reason("naïve: scheme, port = 1; and so on")
forbid (
  principal in Role::"submitter", // not Role::"admins", and no `port`
  action == Action::"connect",
  resource == Host::"a.test"
)
when {
  context.scheme == "https" &&
  (if context.port == 443
   then context.path like "/é/*"
   else context.query != "") &&
  [
    "PUT",
    "POST"
  ].contains(context.method)
}
unless {
  context has tool &&
  context.secrets.isEmpty() &&
  context
    .tool == "python"
};

@id("last")
permit (principal, action, resource);
"""
SLIPS = [
    ('@id("method")', "@id(method)", "unexpected token `method`"),
    ("@reason", "@id", "duplicate annotation"),
    ("@reason", "@method", "not an annotation"),
    ("forbid (", "deny (", "invalid policy effect"),
    ("principal in", "user in", "invalid variable"),
    ('Role::"submitter"', 'Role::"admins"', "no role `admins`"),
    ('Role::"submitter"', '"submitter"', "expected an entity"),
    ('Role::"submitter"', "?principal", "slot"),
    ("action ==", "action =", "'='"),
    ('Action::"connect"', 'Action::"conect"', "did you mean connect"),
    ('Action::"connect"', 'Action:"connect"', "unexpected token"),
    ('"a.test"', '"https://A.test:8443/x"', 'write Host::"a.test"'),
    ('"a.test"', '"*.a.test"', "wildcard"),
    ("when {", "wen {", "invalid policy condition"),
    ("scheme ==", "scheme =", "'='"),
    ("scheme ==", "scheme ===", "unexpected token"),
    ('"https" &&', '"https" and', "unexpected token `and`"),
    ('"https" &&', '"https" &', "invalid token `&`"),
    ('"https"', "'https'", "invalid token `'`"),
    ('"https"', "“https”", "invalid token `“`"),
    ('"https"', '"https', "closing"),
    ('"https"', "https", "invalid variable"),
    ('"https"', '"https" # why', "invalid token `#`"),
    ("context.scheme", "context.shceme", "did you mean scheme"),
    ("443", '"443"', "not compatible"),
    ("443", "886 / 2", "division"),
    ("443", "9" * 30, "too large"),
    ('like "/é/*"', '.startsWith("/")', "not a valid method"),
    ('like "/é/*"', r'like "/\d"', "not a valid escape"),
    ("context.path like", "context.port like", "expected String"),
    ('!= ""', '<> ""', "unexpected token"),
    ('"POST"', '"POST" "GET"', "unexpected token"),
    ('"POST"', '"POST', "closing"),
    ("(context.method)", "(context.method))", "unexpected token `)`"),
    ("(context.method)", "(context.verb)", "`verb`"),
    ("has tool", "has tol", "no tool has a field"),
    ("isEmpty()", "isEmpty(1)", "isEmpty"),
    ("isEmpty() &&", "isEmpty();", "unexpected token `;`"),
    (".tool ==", ".tol ==", "did you mean tool"),
    (".tool ==", ".tool =", "'='"),
    ("};", "}", "lacks its `;`"),
    ("resource);\n\n", "resource)\n\n", "lacks its `;`"),
]


def problems(text):
    return Snapshot.compile({"policy.cedar": text.encode()}).problems


@pytest.mark.parametrize(("mark", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
@pytest.mark.parametrize(("right", "wrong", "message"), SLIPS)
def test_an_error_is_reported_at_its_own_line(right, wrong, message, mark, line_end):
    line = RULE[: RULE.index(right)].count("\n") + 1
    text = RULE.replace(right, wrong, 1)
    problem = problems(mark + text.replace("\n", line_end))[0]
    assert problem.startswith(f"policy.cedar:{line}: ")
    assert message in problem


def test_a_carriage_return_alone_ends_a_line_too():
    assert problems(RULE.replace("443", "x").replace("\n", "\r"))[0].startswith("policy.cedar:13: ")


def test_an_error_far_down_a_long_rule_is_found():
    names = "".join(f'"name-{number}",\n' for number in range(2000))
    text = f"permit (principal, action, resource) when {{ [\n{names} oops,\n{names}].isEmpty() }};"
    assert problems(text) == ["policy.cedar:2002: invalid variable: oops"]


@given(
    st.sampled_from(list(tokens(RULE))),
    st.sampled_from(["", *'(){}[],;@"=.', "if", "then", "when", "permit", "&&", "x", "1"]),
)
def test_any_slip_is_reported_at_a_line_of_the_file(token, replacement):
    text = RULE[: token.start()] + replacement + RULE[token.end() :]
    for problem in problems(text):
        assert 1 <= int(problem.split(":")[1]) <= text.count("\n")
