import json

import pytest

from fumehood.rules import Snapshot

TOOL = {"name": "t", "handler": "python:f"}


def load(*tools, **others):
    manifest = json.dumps({"name": "p", "version": "1", "tools": tools}, indent=1)
    saved_on_windows = b"\xef\xbb\xbf" + manifest.replace("\n", "\r\n").encode()
    files = {"plugins/p/plugin.json": saved_on_windows, "plugins/p/plugin.py": b""}
    return Snapshot.compile({"policy.cedar": b"", **files, **others})


@pytest.mark.parametrize(
    ("tools", "problem"),
    [
        ([{"name": "t"}], "tools.0.handler: Field required"),
        ([TOOL | {"handler": "f"}], "tools.0.handler: write python:FUNCTION"),
        ([TOOL | {"handler": "python:other:f"}], "tools.0.handler: there is no other.py"),
        ([TOOL | {"paramters": []}], "tools.0.paramters is unknown; did you mean tools.parameters"),
        ([TOOL | {"parameters": [{"name": "a", "type": "text"}]}], "tools.0.parameters.0.type"),
        ([TOOL | {"parameters": {"properties": {"a": {"type": "text"}}}}], "tools.0.parameters: "),
        ([TOOL | {"name": "two words"}], "tools.0.name"),
        ([TOOL, TOOL], "tools.1.name: the plugin p has a t"),
        ([TOOL | {"name": "python"}], "tools.0.name: fumehood itself has a python"),
        ([TOOL | {"name": "builtin"}], "tools.0.name: fumehood itself"),
    ],
)
def test_a_broken_manifest_is_reported_by_file_and_field(tools, problem):
    snapshot = load(*tools)
    assert snapshot.policy is None
    assert snapshot.problems[0].startswith(f"plugins/p/plugin.json: {problem}")


def test_a_manifest_that_is_not_json_is_reported_by_line():
    (problem,) = load(**{"plugins/q/plugin.json": b'{\n"name": "q",\n}'}).problems
    assert problem.startswith("plugins/q/plugin.json")
    assert "line 3" in problem


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [({}, "'a' is a required"), ({"a": "1"}, "a: '1' is not of type"), ({"a": 1, "b": 1}, "'b'")],
)
def test_arguments_are_validated(arguments, fault):
    parameters = [{"name": "a", "type": "integer", "required": True}]
    with pytest.raises(ValueError, match=fault):
        load(TOOL | {"parameters": parameters}).tools["t"].parse(arguments)


def test_a_reference_in_a_schema_is_never_fetched(model):
    schema = {"properties": {"a": {"$ref": f"{model.url}/schema.json"}}}
    with pytest.raises(ValueError, match="cannot be applied"):
        load(TOOL | {"parameters": schema}).tools["t"].parse({"a": 1})


def test_a_panel_needs_its_page_and_holds_just_its_folder():
    manifest = json.dumps({"name": "q", "version": "1", "tools": [], "panel": {"title": "Q"}})
    files = {"plugins/q/plugin.json": manifest.encode(), "plugins/q/plugin.py": b""}
    assert "panel: there is no panel/index.html" in load(**files).problems[0]
    panel = load(**files, **{"plugins/q/panel/index.html": b"<p>"}).plugins["q"].panel
    assert (panel.files, panel.roles) == ({"index.html": b"<p>"}, {"auditor"})


def test_the_digest_covers_plugin_code():
    assert load(TOOL).digest != load(TOOL, **{"plugins/p/helper.py": b""}).digest
