"""What would fail a plugin's calls is reported, and the plugin still loads."""

import json

import pytest
from hypothesis import given

from fumehood.rules import Snapshot
from fumehood.rules.findings import examine
from tests.fuzz.mutation import mutated, with_one_change

A = [{"name": "a", "type": "string"}]
ANY = "def f(**arguments): pass"


def check(code=ANY, parameters=A, files=None, **more):
    tool = {"name": "t", "handler": "python:f", "parameters": parameters, **more}
    manifest = json.dumps({"name": "p", "version": "1", "tools": [tool]})
    texts = {"plugin.json": manifest, "plugin.py": code, **(files or {})}
    own = {f"plugins/p/{n}": t.encode() if type(t) is str else t for n, t in texts.items()}
    return examine(Snapshot.compile({"policy.cedar": b"", **own}), {"Secret": {"TOKEN"}})


def field(**keywords):
    return {"properties": {"a": keywords}}


@pytest.mark.parametrize(
    ("code", "files", "mistake"),
    [
        ("def ff(a): pass", {}, "tools.0.handler: plugin.py defines no `f`; did you mean ff?"),
        ("class C:\n def f(self, a): pass", {}, "defines no `f`"),
        ("def f(b=1): pass", {}, "f() takes no keyword `a`"),
        ("def f(a): pass\nasync def f(*a): pass", {}, "f() takes no keyword `a`"),
        ("def f(a): setattr(a, 'b', vars(a))\ndef f(): pass", {}, "f() takes no keyword `a`"),
        ("def f(a, b): pass", {}, "f() needs `b`"),
        ("def f(a, *, b): pass", {}, "f() needs `b`"),
        ("def f(a, /, **more): pass", {}, "by position alone"),
        ("def f(a): yield a", {}, "a generator"),
        ("f = 'text'", {}, "not a function"),
        ("\ndef f(a)\n  pass", {}, "plugins/p/plugin.py:2: expected ':'"),
        ("def f(a):\r\n  print(f'{a}'\r\n", {}, "plugin.py:2: '(' was never closed"),
        ("def f(a):\n\tif a:\n        pass", {}, "plugin.py:3: inconsistent use of tabs"),
        ("def f(a): pass\nreturn 1", {}, "plugin.py:2: 'return' outside function"),
        (ANY.encode("utf-16"), {}, "plugin.py:1: this is not UTF-8"),
        ("def f(a): return 'é'".encode("cp1252"), {}, "plugin.py:1: "),
        (f"from . import util\n{ANY}", {"util.py": ""}, "plugin.py:1: a relative import"),
        (f"import util\n{ANY}", {"util.py": "\nprint 1"}, "util.py:2: Missing paren"),
        (f"from lib import util\n{ANY}", {"lib/util.py": "("}, "lib/util.py:1: "),
        ("from util import g as f", {"util.py": "def g(): pass"}, "g() takes no keyword"),
        ("from util import f", {"util.py": ""}, "util.py defines no `f`"),
    ],
)
def test_a_handler_that_cannot_be_called_is_a_mistake(code, files, mistake):
    (found,) = check(code, files=files).mistakes
    assert mistake in found


def test_a_module_that_python_has_taken_is_a_mistake():
    (found,) = check(files={"json.py": ANY}, handler="python:json:f").mistakes
    assert "rename the file" in found


@pytest.mark.parametrize(
    "code",
    [
        "def f(a): pass",
        "async def f(*more, a, b=2): return lambda: (yield)",
        "\ufeffdef f(a):\r\n  return 'é'\r\n",
        "# coding: latin-1\ndef f(a): return 'é'".encode("latin-1"),
        "import tools\n@tools.inject\ndef f(client): pass",
        "from elsewhere import f",
        "from elsewhere import *",
        "from lib import f",
        "def f(): pass\nf = wrap(f)",
        "try:\n from fast import f\nexcept ImportError:\n def f(): pass",
        "class f: pass",
        "def make():\n global f\n f = print\nmake()",
        "globals()['f'] = print",
        "def f(): pass\nglobals().update(others)",
        "def __getattr__(name): return print",
        "def f(a):\n import broken",
        "import sys\nsetattr(sys.modules[__name__], 'f', print)",
    ],
)
def test_a_handler_that_may_work_raises_no_alarm(code):
    files = {"lib/__init__.py": "from .real import f", "lib/real.py": ANY, "broken.py": "("}
    found = check(code, files=files)
    assert (found.problems, found.mistakes, found.warnings) == ([], [], [])


@pytest.mark.parametrize(
    "code",
    [
        "type Name = str",
        "def g[T](a: T): pass",
        'x = f"{a["b"]}"',
        'x = f"{"\\n".join(a)}"',
        'x = f"{\n a}"',
        'x = t"{a}"',
        "try: pass\nexcept KeyError, OSError: pass",
        "lazy import json",
        "x = [*a for a in b]",
        "x = " + "-" * 100_000 + "1",
        "#" * (2 << 20),
    ],
    ids=lambda code: code[:20],
)
def test_code_that_this_python_cannot_judge_is_no_mistake(code):
    assert not check(f"{code}\n{ANY}").mistakes


@pytest.mark.parametrize(
    ("parameters", "mistake"),
    [
        ([A[0] | {"default": 1}], "tools.0.parameters: `a` refuses its own default: 1 is not"),
        ([A[0] | {"enum": ["x"], "default": "y"}], "`a` refuses its own default"),
        ([A[0] | {"enum": ["x", 1]}], "parameters.properties.a: its enum has a value"),
        ([A[0] | {"enum": []}], "its enum is empty"),
        ([A[0] | {"type": "array", "enum": ["x"]}], "its enum has a value"),
        (field(type="integer", const="1"), "refuses its own const"),
        (field(items=field(type="integer", default="1")), "a.items: `a` refuses its own default"),
        (field(type="integer", minimum=2, maximum=1), "its minimum is above its maximum"),
        (field() | {"required": ["aa"]}, "`aa` is required, but not declared; did you mean a?"),
        (field(required=["b"], additionalProperties=False), "properties.a: `b` is required"),
        ({"properties": {"a": False}, "required": ["a"]}, "no value fits"),
        ({"$ref": "#/$defs/x", "$defs": {"x": field()}}, "`a` is declared behind `$ref`"),
        (field(**{"$ref": "#/$defs/gone"}), "properties.a: `#/$defs/gone` is not in this schema"),
        (field(**{"$ref": "other.json"}), "nothing is fetched"),
        (field(**{"$ref": "#/properties/a"}), "leads back to itself"),
        (field(**{"$ref": "#/x"}) | {"x": {"pattern": "("}}, "x: `(` is not a regular"),
        (field(**{"$ref": "#/x"}) | {"x": {"type": "text"}}, "cannot be applied"),
    ],
)
def test_a_schema_that_fails_calls_is_a_mistake(parameters, mistake):
    (found,) = check(parameters=parameters).mistakes
    assert found.startswith("plugins/p/plugin.json: tools.0.parameters")
    assert mistake in found


@pytest.mark.parametrize(
    "parameters",
    [
        field(type="string", default=None, enum=["x", None]),
        field(type="object", required=["b"]),
        field(default={}, required=["b"], properties={"b": {"default": 1}}),
        field(default={"$ref": "data"}, examples=[{"pattern": "("}]),
        field(items={"$ref": "#/properties/a"}),
        field(**{"$ref": "https://json-schema.org/draft/2020-12/schema"}),
        field() | {"$defs": {"unused": {"$ref": "gone"}}},
        {"required": ["b"], "additionalProperties": True},
        {"properties": {"$ref": {}, "enum": {}, "default": True}},
    ],
)
def test_a_valid_schema_raises_no_alarm(parameters):
    found = check(parameters=parameters)
    assert (found.problems, found.mistakes) == ([], [])


def test_a_plugins_secrets_are_looked_up():
    found = check(secrets=["TOKEN", "OTHER", "sk-pasted-value"])
    assert "secrets.1: this secret is not set" in found.warnings[0]
    assert found.mistakes == [
        "plugins/p/plugin.json: tools.0.secrets.2: a secret is named like an environment variable"
    ]


@given(
    mutated(
        b"import os\nfrom a import b as c\n@d\ndef g(): yield\ndef f(a, *, b=1): return f'{a}'"
    ),
    with_one_change(field(anyOf=[{"$ref": "#/x"}], default=[1]) | {"x": {"items": {"enum": [1]}}}),
)
def test_any_plugin_gets_findings_that_name_its_files(code, schema):
    found = check(code, schema)
    assert all(t.startswith("plugins/p/") for t in found.problems + found.mistakes + found.warnings)
