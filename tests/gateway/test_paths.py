"""However a server reads a path, the policy has allowed that reading."""

import posixpath
import re
from contextlib import suppress
from functools import cache
from urllib.parse import unquote, urljoin, urlsplit

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fumehood.egress import paths
from fumehood.policy import Policy, RequestQuestion

HEAD = '(principal, action == Action::"connect", resource)'
ANY = f"permit {HEAD};"


def permit(pattern, more=""):
    return f'permit {HEAD} when {{ context.path like "{pattern}" }} {more};\n'


def forbid(pattern):
    return f'forbid {HEAD} when {{ context.path like "{pattern}" }};\n'


@cache
def load(text):
    return Policy("policy.cedar", text, [])


def decide(rules, path):
    question = RequestQuestion("ci", (), "python", "https", "a.test", 443, "GET", path, "", [])
    return paths.decide(load(rules), question, paths.readings_of(path))


TO_ADMIN = """/admin/x //admin/x /admin//x /./admin/x /docs/../admin/x /docs/%2e%2E/admin/x
    /docs//../admin/x /docs/..%2Fadmin/x /docs%2F..%2Fadmin%2Fx /admin%2fx /admin;a=b/x /;/admin/x
    /docs/..;/admin/x /docs/..\\admin/x /docs/..%5Cadmin%5cx /%61dmin/x /%2561dmin/x //docs/admin/x
    /docs/%252e%252e%252Fadmin/x /docs/%25%32%65%25%32%65/admin/x /admin/../docs/x /\\docs/admin/x
    /docs/@a%2fb/%2e%2e/%2e%2e/admin/x /docs/a%2Fb/../../admin/x"""


@pytest.mark.parametrize("path", TO_ADMIN.split())
def test_no_spelling_of_a_path_gets_round_a_rule(path):
    but_admin = permit("*", 'unless { context.path like "/admin/*" }')
    for rules in (ANY + forbid("/admin/*"), permit("/docs/*"), but_admin):
        assert decide(rules, path).verdict == "deny"
    assert decide(ANY + "@approval " + permit("/admin/*"), path).verdict == "approval"
    assert decide(ANY, path).verdict == "allow"


@pytest.mark.parametrize(
    ("rules", "allowed", "denied"),
    [
        (
            permit("/docs/*"),
            "/docs/a//b /docs/./a /docs/a/../b /docs/a%2Fb /docs/a;v=1 /docs/a%252Fb /docs/a%5Cb",
            "/docs%2Fa //docs/a /x/../docs/a /docs;v=1/a",
        ),
        (permit("/@scope/*"), "/@scope%2fname /%40scope%2Fname/1", "/@scope%2f.. /@scope%252fa"),
        (
            permit("/p/group%2Fproject/*") + forbid("*/variables/*"),
            "/p/group%2Fproject/issues /p/group%2fproject/files/src%2Fmain.py",
            "/p/group/project/issues /p/group%2Fproject/..%2Fa /p/group%2Fproject/variables%2Fa",
        ),
        (permit("/p/*") + forbid("/p/group/secret*"), "/p/group%2Fopen", "/p/group%2Fsecret"),
        (permit("/p/*") + forbid("/p/group%2Fsecret*"), "/p/group%2Fopen", "/p/group%2fsecret"),
        (permit("/p/*2*") + permit("/q/*F*"), "/p/2 /q/F", "/p/a%2Fb /q/a%2Fb"),
    ],
    ids=["folder", "npm", "spelled", "decoded-forbid", "encoded-forbid", "by-chance"],
)
def test_what_a_rule_covers(rules, allowed, denied):
    assert [path for path in allowed.split() if decide(rules, path).verdict != "allow"] == []
    assert [path for path in denied.split() if decide(rules, path).verdict != "deny"] == []


def test_a_denial_names_the_reading_that_was_denied():
    assert decide(permit("/docs/*"), "/docs/..%2Fadmin").reason == (
        "a server could read the path as /admin, and no rule of the policy permits it"
    )


@pytest.mark.parametrize("path", ["/%" + "25" * 40 + "2F", "/a;b//%2F/../" * 4000], ids=len)
def test_a_path_with_too_many_readings_is_refused(path):
    with pytest.raises(ValueError, match="too many ways"):
        paths.readings_of(path)


def tidy(path):
    return posixpath.normpath("/" + path.lstrip("/"))


SERVERS = [
    unquote,
    lambda path: tidy(unquote(path)),
    lambda path: unquote(tidy(path)),
    lambda path: tidy(unquote(unquote(path))),
    lambda path: tidy(unquote(re.sub(";[^/]*", "", path))),
    lambda path: tidy(unquote(path).replace("\\", "/")),
    lambda path: unquote(urlsplit(urljoin("http://a.test", path.replace(";", "%3B"))).path),
]
BITS = [*"//////.ab;\\", "..", "..", "%2e", "%2F", "%25", "%5c", "%3B", "2F", "%E7%8C%AB"]


@settings(max_examples=1500)
@example("/a%2Fb%252Fc")
@given(st.lists(st.sampled_from(BITS), max_size=10).map(lambda bits: "/" + "".join(bits)))
def test_each_kind_of_server_finds_a_path_that_was_decided(path):
    with suppress(ValueError):
        readings = {reading.strip("/") for reading in paths.readings_of(path)}
        assert {read(path).strip("/") for read in SERVERS} <= readings
