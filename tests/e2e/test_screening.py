"""The value of a stored secret gets in by no way, and is kept nowhere."""

import json
from base64 import b64encode
from urllib.parse import quote

import pytest

from tests.e2e.test_mcp import mcp_client
from tests.e2e.test_rpc import ask, open_rpc, request
from tests.harness.gateway import Gateway, calls, eventually, shell
from tests.harness.model_server import answer, call, delta, piece

CORE = "0123456789abcdef"
VALUE = f"dummy_{CORE}"
ODD = f'dummy/+"\\ é{CORE[::-1]}'


@pytest.fixture(scope="module")
def gateway(tmp_path_factory, model):
    with Gateway(tmp_path_factory.mktemp("screening")) as gateway:
        for name, value in {"TOKEN": f"Bearer {VALUE}", "ODD": ODD, "PIN": "admin"}.items():
            gateway.owner.request("PUT", f"/v1/secrets/{name}", {"value": value})
        gateway.configure(model__provider="openai", model__base_url=model.url, model__name="m")
        yield gateway
    for path in (path for path in gateway.root.rglob("*") if path.is_file()):
        assert not any(text.encode() in path.read_bytes() for text in (CORE, CORE[::-1])), path
    assert "unexpected error" not in gateway.log.read_text()


def check_refusal(message):
    assert "--secret" in message
    assert CORE not in message
    assert "TOKEN" not in message


@pytest.mark.parametrize(
    ("field", "task"),
    [
        ("calls", shell("true", f"echo {VALUE}")),
        ("calls", calls(("run_command", {"argv": ["cat"], "stdin": VALUE}))),
        ("calls", calls(("python", {"a": [{"b": {VALUE: 1}}]}))),
        ("calls", shell(f"echo {b64encode(f'me:{VALUE}'.encode()).decode()}")),
        ("calls", shell(f"echo {quote(ODD)}")),
        ("calls", calls(("python", json.loads('{"a":' * 195 + f'"{VALUE}"' + "}" * 195)))),
        ("input", {"input": f"Use {VALUE}"}),
        ("env", shell("true", env={"A": ODD})),
        ("env", shell("true", env={VALUE: "a"})),
        ("files", shell("true", files={"a.json": json.dumps({"token": ODD})})),
        ("files", shell("true", files={"large": "x" * 3_000_000 + VALUE})),
        ("files", shell("true", files={VALUE: ""})),
        ("labels", shell("true", labels={"a": VALUE})),
        ("session_id", shell("true", session_id=VALUE)),
        ("artifacts", shell("true", artifacts=[VALUE])),
        ("secrets", shell("true", secrets=[VALUE])),
        ("tools", shell("true", tools=[VALUE])),
        ("sandbox", shell("true", sandbox={"http_allowlist": [f"{VALUE}.test"]})),
    ],
)
def test_a_task_that_holds_a_value_is_refused_and_recorded_masked(gateway, field, task):
    check_refusal(message := gateway.run(task, 422)["error"]["message"])
    assert f"in its {field}." in message
    record = gateway.records()[-1]
    assert (record["event"], record["actor"]["key"]) == ("task.refused", "ci")
    assert record["secrets"] in (["TOKEN"], ["ODD"])
    assert "****" in record["masked"]
    assert len(record["masked"]) <= 1500


@pytest.mark.parametrize("path", ["/run", "/stream", "/v1/tasks"])
def test_each_route_refuses_a_value_even_as_an_idempotency_key(gateway, path):
    for task, key in ((shell(f"echo {VALUE}"), "plain"), (shell("true"), VALUE)):
        response = gateway.http.post(path, json=task, headers={"Idempotency-Key": key})
        assert response.status_code == 422
        check_refusal(response.text)


@pytest.mark.parametrize(
    "more",
    [
        {"idempotency_key": VALUE},
        {VALUE: 1},
        {"env": {f"{VALUE}!": ""}},
        {"sandbox": {"http_allowlist": [f"https://me:{VALUE}@a.test"]}},
    ],
)
def test_no_validation_error_quotes_a_value(gateway, more):
    with open_rpc(gateway) as socket:
        reply = ask(socket, request(1, "task.submit", **shell("true"), **more))
    check_refusal(json.dumps(reply["error"]))


@pytest.mark.anyio
async def test_an_mcp_call_that_holds_a_value_is_refused(gateway, session):
    async with mcp_client(gateway, "/mcp", "auto", session) as client:
        result = await client.call_tool("shell_command", {"command": f"echo {VALUE}"})
    assert result.is_error
    check_refusal(result.content[0].text)


def test_the_command_line_says_what_to_do_instead(gateway):
    result = gateway.cli("run", "--", "echo", VALUE)
    assert (result.returncode, result.stdout) == (125, b"")
    check_refusal(result.stderr.decode())


def test_a_guess_at_a_short_value_gets_no_sign_that_it_is_right(gateway):
    result = gateway.run(shell("echo admin guest"))
    (record,) = gateway.records("call.decided", task_id=result["task_id"])
    assert result["final"] == "admin guest\n"
    assert record["arguments"] == {"command": "echo admin guest"}
    assert b"is not refused" in gateway.cli("secrets", "set", "PIN", stdin=b"admin").stderr


def test_a_new_secret_counts_at_once_and_a_removed_one_does_not(gateway):
    task = shell("true", labels={"a": (value := "dummy-that-comes-and-goes")})
    gateway.owner.request("PUT", "/v1/secrets/BRIEF", {"value": value})
    gateway.run(task, 422)
    gateway.owner.request("DELETE", "/v1/secrets/BRIEF")
    gateway.run(task)


@pytest.mark.parametrize(
    "reply",
    [
        call("shell_command", command=f"echo {VALUE}"),
        call(VALUE),
        [piece("shell_command", f'{{"command": "echo {VALUE}', index=0), delta("tool_calls")],
        [piece("shell_command", f'{{"command": "\\u0064{VALUE[1:]}"}}', index=0), delta("stop")],
    ],
)
def test_a_models_call_that_holds_a_value_is_denied_and_masked(gateway, model, session, reply):
    model.play(reply, answer("Sorry"))
    result = gateway.run({"input": "Go", "tools": ["shell_command"], "session_id": session})
    assert result["final"] == "Sorry"
    assert CORE not in json.dumps([result, model.requests])
    (record,) = gateway.records("call.decided", task_id=result["task_id"])
    assert (record["decision"], "****" in record["arguments"]["masked"]) == ("deny", True)


def test_an_approvers_comment_cannot_hold_a_value(gateway):
    with gateway.policy("@approval permit (principal, action, resource);"):
        gateway.http.post("/v1/tasks", json=shell("true"))
        (waiting,) = eventually(lambda: gateway.owner.request("GET", "/v1/approvals")["approvals"])
        refused = gateway.cli("approvals", "deny", waiting["approval_id"], "--comment", VALUE)
        gateway.cli("approvals", "deny", waiting["approval_id"]).check_returncode()
    assert b"the comment holds the value" in refused.stderr
    assert gateway.records("comment.refused", masked='"****"')


def test_a_setting_cannot_hold_a_value(gateway):
    refused = gateway.cli("config", "set", "model.system_prompt", f"The token is {VALUE}")
    assert b"cannot hold the value of a stored secret" in refused.stderr


@pytest.mark.parametrize(
    "words",
    [
        ["policy", "allow", "--key", "ci", "--secret", VALUE],
        ["policy", "allow", "--key", VALUE, "--tool", "python"],
        ["keys", "create", VALUE, "--role", "submitter"],
        ["secrets", "set", VALUE],
        ["secrets", "set", "NEW", "--header", VALUE],
    ],
)
def test_a_rule_or_a_name_cannot_hold_a_value(gateway, words):
    refused = gateway.cli(*words, stdin=b"another")
    assert b"cannot hold the value of a stored secret" in refused.stderr
    assert CORE.encode() not in refused.stderr


def test_an_export_that_searches_for_a_value_is_recorded_masked(gateway, tmp_path):
    export = ["audit", "export", "--words", VALUE, "--key", "ci", "--output", tmp_path / "out"]
    gateway.cli(*export).check_returncode()
    assert gateway.records("audit.exported", filters={"words": "****", "key": "ci"})
