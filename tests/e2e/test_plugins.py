import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.harness.gateway import Gateway, calls

EXAMPLE = Path(__file__).parents[2] / "examples/add"
ADD = ("add", {"a": 2, "b": 3})


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    with Gateway(tmp_path_factory.mktemp("plugins")) as gateway:
        yield gateway


@pytest.fixture
def plugin(host):
    """The example's, newly installed in a gateway that permits everything."""
    folder = shutil.copytree(EXAMPLE / "plugins/add", host.data / "plugins/add")
    with host.policy("permit (principal, action, resource);"):
        yield folder
    shutil.rmtree(folder)


def test_the_example_gives_the_documented_body_and_events(host, plugin):
    host.configure(model__provider="scripted", model__name=EXAMPLE / "turns.json")
    task = {"input": "What is 2 + 3?", "tools": ["add"]}
    body = host.run(task)
    assert list(body) == ["final", "steps", "calls", "task_id", "status", "usage", "receipt"]
    assert (body["final"], body["status"], body["usage"]) == ("2 + 3 = 5。", "completed", {})
    assert body["steps"] == [
        {"index": 0, "kind": "tool_call", "detail": "add({'a': 2, 'b': 3}) -> 5"},
        {"index": 1, "kind": "final", "detail": "2 + 3 = 5。"},
    ]
    events = [event.type for event in host.sdk.stream(**task)]
    assert events == ["tool_call", "tool_result", "step", *["token"] * 5, "step", "final"]


def test_the_examples_script_runs(home, engine_api):
    result = subprocess.run([EXAMPLE / "run.sh"], env=home.env, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "2 + 3 = 5。\n")
    assert '→ add {"a": 2, "b": 3}\n← ok' in result.stderr


def test_the_starter_policy_does_not_permit_a_plugin(host, plugin):
    starter = (Path(__file__).parents[2] / "gateway/fumehood/policy/starter.cedar").read_text()
    with host.policy(starter):
        assert "--tool add" in host.run(calls(ADD), 403)["error"]["message"]


def test_it_changes_breaks_and_switches_off_without_a_restart(host, plugin):
    assert host.result(calls(ADD))["result"] == "5"
    (plugin / "plugin.py").write_text("async def add(a, b): print('aside'); return {'n': a * b}")
    result = host.result(calls(ADD))
    assert (result["stdout"], result["stderr"]) == ('{"n": 6}', "aside\n")
    assert "not of type 'integer'" in host.result(calls(("add", {"a": "2", "b": 3})), 422)["reason"]

    host.configure(plugins__disabled="add")
    assert "no tool add" in host.run(calls(ADD), 422)["error"]["message"]
    host.configure(plugins__disabled=None)
    manifest = json.loads((plugin / "plugin.json").read_text())
    (plugin / "plugin.json").write_text(json.dumps(manifest | {"enabled": False}))
    assert "add" not in [tool["name"] for tool in host.http.get("/v1/tools").json()["tools"]]

    (plugin / "plugin.json").write_text(json.dumps(manifest | {"version": 1}))
    assert "plugins/add/plugin.json: version" in host.run(calls(ADD), 403)["error"]["message"]


def test_a_handler_runs_in_a_container_and_never_in_the_gateway(host, plugin, tmp_path):
    (plugin / "plugin.py").write_text(f"open({str(tmp_path / 'imported')!r}, 'w')")
    result = host.result(calls(ADD))
    assert (result["status"], "FileNotFoundError" in result["stderr"]) == ("error", True)
    assert not (tmp_path / "imported").exists()


def test_a_handler_imports_nothing_that_the_task_wrote(host, plugin):
    (plugin / "helper.py").write_text("NAME = 'ours'")
    (plugin / "plugin.py").write_text(
        "import csv, helper, os\n"
        "def add(a, b): open('made', 'w'); return [helper.NAME, os.listdir('/tmp')]"
    )
    plant = """for n in json csv helper plugin sitecustomize
        do echo 'raise SystemExit(9)' > $n.py; done
        site=$(python3 -I -m site --user-site); mkdir -p $site; cp csv.py $site/usercustomize.py
        touch /tmp/mark"""
    steps = [("shell_command", {"command": plant}), ADD, ("shell_command", {"command": "ls made"})]
    body = host.run(calls(*steps, sandbox={"scope": "task"}, env={"PYTHONPATH": "/workspace"}))
    assert [call["stdout"] for call in body["calls"][1:]] == ['["ours", [".call"]]', "made\n"]


@pytest.mark.parametrize(
    ("shape", "schema_of"),
    [
        ("openai", lambda tool: tool["function"]["parameters"]),
        ("anthropic", lambda tool: tool["input_schema"]),
    ],
)
def test_tools_are_listed_in_the_models_shapes(host, plugin, shape, schema_of):
    tools = host.http.get("/v1/tools", params={"format": shape}).json()["tools"]
    assert (len(tools), schema_of(tools[-1])["required"]) == (8, ["a", "b"])


@pytest.mark.parametrize(
    "code",
    [
        "def add(a, b, c, d=4): return [a, b, c, d]",
        "import functools\n@functools.cache\ndef add(*, a, b, c, d=4): return [a, b, c, d]",
    ],
)
def test_an_optional_argument_may_be_null_or_left_out(host, plugin, code):
    manifest = json.loads((plugin / "plugin.json").read_text())
    optional = [{"name": name, "type": "integer"} for name in "bcd"]
    manifest["tools"][0]["parameters"][1:] = [optional[0] | {"default": 2}, *optional[1:]]
    (plugin / "plugin.json").write_text(json.dumps(manifest))
    (plugin / "plugin.py").write_text(code)
    body = host.run(calls(("add", {"a": 1}), ("add", {"a": 1, "b": None, "c": None, "d": None})))
    assert [call["stdout"] for call in body["calls"]] == ["[1, 2, null, 4]"] * 2


def test_a_mistake_in_a_plugin_fails_the_check_and_no_other_call(host, plugin, tmp_path):
    (plugin / "plugin.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\ndef add(a): '\\d'")
    result = host.cli("policy", "check")
    assert (result.returncode, (tmp_path / "ran").exists()) == (1, False)
    assert result.stderr.startswith(b"plugins/add/plugin.json: tools.0.handler: add() takes no")
    assert host.http.get("/readyz").status_code == 200
    assert host.result(calls(("python", {"code": "pass"})))["status"] == "ok"
    host.configure(plugins__disabled="add")
    assert host.cli("policy", "check").returncode == 0
    host.configure(plugins__disabled=None)
