"""The agent loop, against a server on loopback that streams what real ones do."""

import json
import socket

import pytest

from tests.harness.gateway import Gateway
from tests.harness.model_server import answer, call, delta, piece

KEY = "dummy-model-key-0123456789"
TASK = {"input": "Go", "tools": ["shell_command", "file_list"]}
STRAYS = dict.fromkeys(
    ["OPENAI_API_KEY", "OPENAI_ORG_ID", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"], "dummy-stray"
)


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    with Gateway(tmp_path_factory.mktemp("agent"), STRAYS) as gateway:
        gateway.cli("secrets", "set", "MODEL_KEY", stdin=KEY.encode()).check_returncode()
        yield gateway
    files = [path for path in gateway.root.rglob("*") if path.is_file()]
    assert not [path for path in files if KEY.encode() in path.read_bytes()]
    assert "unexpected error" not in gateway.log.read_text()


@pytest.fixture
def agent(host, model):
    host.configure(
        model__provider="openai",
        model__base_url=model.url,
        model__name="m",
        model__api_key_secret="MODEL_KEY",
        model__max_steps=None,
        model__context_tokens=None,
    )
    return host


def echo(text):
    return json.dumps({"command": f"echo {text}"})


def test_with_no_model_the_error_gives_the_commands(gateway):
    assert "fumehood config set model.provider" in gateway.run(TASK, 503)["error"]["message"]
    assert gateway.cli("ask", "Go").returncode == 125


def test_a_loop_runs_calls_streams_and_counts(agent, model):
    usage = {"choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": 3}}
    first = [
        {"choices": []},
        delta(reasoning="hm"),
        *call("shell_command", command="echo 5"),
        usage,
    ]
    model.play(first, [delta(content="It is"), *answer(" 5"), usage])
    events = list(agent.sdk.stream(**TASK))
    order = "thought tool_call tool_output tool_result step token token step final"
    assert [event.type for event in events] == order.split()
    final = events[-1].data
    assert final["content"] == "It is 5"
    assert final["usage"] == {"input_tokens": 20, "output_tokens": 6, "total_tokens": 26}
    assert [tool["function"]["name"] for tool in model.requests[0]["tools"]] == TASK["tools"]
    assert model.requests[1]["messages"][-1] == {
        "role": "tool",
        "content": "5\n",
        "tool_call_id": "id-0",
    }
    assert model.headers[0]["authorization"] == f"Bearer {KEY}"
    recorded = [record["event"] for record in agent.records(task_id=final["task_id"])]
    asking = ["model.requested", "model.finished"]
    assert recorded[1:-1] == [*asking, "call.decided", "call.finished", *asking]


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        (call("python", code="print(1)"), "not in the task's allowlist"),
        (call("shell_command", comand="ls"), "command: Field required"),
        (call("shell_command", command="exit 4"), "[exit code 4]"),
        ([piece("shell_command", '{"command": '), delta("tool_calls")], "must be a JSON object"),
        ([piece("shell_command", '{"command":"a","command":"b"}'), delta("stop")], "duplicate key"),
        ([piece(None, "{}"), delta("stop")], "allowlist"),
    ],
)
def test_a_denial_a_bad_argument_or_a_failure_goes_back_as_a_result(agent, model, reply, told):
    model.play(reply, answer("I see"))
    body = agent.run(TASK)
    *_, asked, result = model.requests[1]["messages"]
    assert (body["status"], told in result["content"]) == ("completed", True)
    assert result["tool_call_id"] == asked["tool_calls"][0]["id"] != ""
    assert isinstance(json.loads(asked["tool_calls"][0]["function"]["arguments"]), dict)


SHELL = "shell_command"
A, B = echo("a"), echo("b")


@pytest.mark.parametrize(
    "pieces",
    [
        [piece(SHELL, A, id="1"), piece(SHELL, B, id="2")],
        [piece(SHELL, A), piece(SHELL, B[:5]), piece(None, B[5:])],
        [piece(SHELL, A, index=0), piece(SHELL, B, index=0)],
        [piece(SHELL, A, index=0, id="same"), piece(SHELL, B, index=1, id="same")],
        [piece(SHELL, A, id="same"), piece(SHELL, B, id="same")],
        [piece(SHELL, A[:5], index=0), piece(SHELL, B, index=1), piece(SHELL, A[5:], index=0)],
        [piece(SHELL, json.loads(A), index=0), piece(SHELL, json.loads(B), index=0)],
    ],
    ids=[
        "no index",
        "no index or id",
        "all at 0",
        "one id",
        "one id, no index",
        "mixed",
        "objects",
    ],
)
def test_each_streamed_call_runs_with_its_own_arguments(agent, model, pieces):
    model.play([*pieces, delta("stop")], answer("done"))
    assert [result["stdout"] for result in agent.run(TASK)["calls"]] == ["a\n", "b\n"]
    assert len({message["tool_call_id"] for message in model.requests[1]["messages"][-2:]}) == 2


@pytest.mark.parametrize("arguments", [None, "", {}, "null"])
def test_missing_arguments_are_accepted_and_then_validated(agent, model, arguments):
    model.play(
        [piece("file_list", arguments), piece(SHELL, arguments), delta("stop")], answer("ok")
    )
    assert [result["status"] for result in agent.run(TASK)["calls"]] == ["ok", "error"]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ([piece(SHELL, A, index=0), piece(SHELL, B[:9], index=1), delta("length")], "token limit"),
        ([piece(SHELL, A)], "did not finish"),
        ([piece(SHELL, A), {"error": {"message": "out of capacity"}}], "out of capacity"),
        ([{"choices": [{"delta": {"tool_calls": "nonsense"}}]}], "cannot be read"),
        ([*(piece(SHELL, A, index=n) for n in range(129)), delta("stop")], "more than 128 calls"),
        ((401, {"error": {"message": f"bad key {KEY}"}}), "401: bad key [the key]"),
    ],
)
def test_a_reply_that_is_not_whole_runs_nothing_and_says_why(agent, model, reply, message):
    model.play(reply)
    body = agent.run(TASK, 502)
    assert (body["calls"], message in body["error"]["message"]) == ([], True)
    assert len(model.requests) == 1


def test_what_the_next_request_must_carry_is_sent_back_unchanged(agent, model, session):
    extra = {"google": {"thought_signature": "abc=="}}
    thinking = [delta(reasoning_content="one "), delta(reasoning_content="two")]
    model.play(
        [*thinking, piece(SHELL, A, extra_content=extra), delta("stop")], *[answer("ok")] * 2
    )
    for _ in range(2):
        agent.run(TASK | {"session_id": session})
    for request in model.requests[1:]:
        asked = request["messages"][2]
        assert asked["reasoning_content"] == "one two"
        assert asked["tool_calls"][0]["extra_content"] == extra


def test_a_request_is_retried_until_the_caller_has_heard_some_of_it(agent, model):
    model.play(call(SHELL, command="true"), (503, {}), answer("ok"))
    assert len(agent.run(TASK)["calls"]) == 1
    model.play([delta(content="half"), {"error": {"message": "context length"}}], answer("again"))
    agent.run(TASK, 502)
    assert len(model.requests) == 1


def test_a_character_split_between_chunks_is_whole_in_the_answer(agent, model):
    model.play([delta(content="\ud83d"), delta(content="\ude00 \ud83d"), delta("stop")])
    assert agent.run(TASK)["final"] == "😀 \ufffd"


def test_running_out_of_steps_is_an_error(agent, model):
    agent.configure(model__max_steps=2)
    model.play(*[call("file_list")] * 3)
    assert (agent.run(TASK, 502)["error"]["code"], len(model.requests)) == ("max_steps", 2)


@pytest.mark.parametrize(
    ("reply", "stage"),
    [([delta(content="a"), 60], "idle"), ([delta(content="a"), 0.1] * 600, "total")],
)
def test_a_timeout_names_its_stage_and_stops_the_request(agent, model, reply, stage):
    model.play(reply)
    error = agent.run(TASK | {"timeouts": {f"{stage}_ms": 1000}}, 504)["error"]
    assert (error["stage"], model.hung_up.wait(30)) == (stage, True)


def test_a_server_that_takes_no_connection_times_out_at_that_stage(agent):
    with socket.create_server(("127.0.0.1", 0)) as silent:  # it never answers the TLS handshake
        agent.configure(model__base_url=f"https://127.0.0.1:{silent.getsockname()[1]}")
        error = agent.run(TASK | {"timeouts": {"connect_ms": 200}}, 504)["error"]
    assert error["stage"] == "connect"


def test_tokens_are_live_and_leaving_stops_the_request(agent, model):
    model.play([delta(content="first"), 60])
    events = agent.sdk.stream(**TASK)
    assert next(events).data == {"text": "first"}
    events.close()
    assert model.hung_up.wait(30)


def test_a_conversation_survives_a_restart_and_a_call_that_it_cut_off(agent, model, session):
    model.play(answer("Hello"), call(SHELL, command="echo begun; sleep 600"), answer("ok"))
    agent.run({"input": "one", "session_id": session})
    events = agent.sdk.stream(**TASK, session_id=session)
    next(event for event in events if event.type == "tool_output")
    agent.kill()
    events.close()
    agent.start().run({"input": "three", "session_id": session})
    contents = [message["content"] for message in model.requests[2]["messages"][1:]]
    assert contents[:3] + contents[5:] == ["one", "Hello", "Go", "three"]
    assert "may or may not have run" in contents[4]


def test_a_long_conversation_stays_within_the_context(agent, model):
    agent.configure(model__context_tokens=4000)
    too_long = (400, {"error": {"message": "the request exceeds the available context size"}})
    model.play(*[call(SHELL, command="seq 5000")] * 4, too_long, answer("ok"))
    assert agent.run(TASK)["final"] == "ok"
    sizes = [len(json.dumps(request)) for request in model.requests]
    assert sizes[-1] < sizes[-2] <= max(sizes) < 4000 * 3
    assert all(request["messages"][1]["content"] == "Go" for request in model.requests)


def test_ask_shows_what_a_model_says_as_text(agent, model):
    model.play(call(SHELL, command=r"printf '\033[2Jout'"), answer("\x1b]0;title\x07done"))
    result = agent.cli("ask", "Go", "--tool", SHELL)
    assert result.stdout == b"\\x1b]0;title\\x07done\n"
    assert b"\\x1b[2Jout\n" in result.stderr


def block(index, start, *deltas):
    yield {"type": "content_block_start", "index": index, "content_block": start}
    yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
    yield {"type": "content_block_stop", "index": index}


def message(stop_reason, *blocks):
    return [
        {"type": "message_start", "message": {"usage": {"input_tokens": 7, "output_tokens": 1}}},
        {"type": "ping"},
        *(event for events in blocks for event in events),
        {
            "type": "message_delta",
            "delta": {"stop_reason": stop_reason},
            "usage": {"output_tokens": 2},
        },
        {"type": "message_stop"},
    ]


def test_anthropics_messages_api(agent, model):
    agent.configure(model__provider="anthropic")
    thinking = {"type": "thinking", "thinking": "hm", "signature": "sig"}
    use = {"type": "tool_use", "id": "t1", "name": SHELL, "input": {}}
    blocks = [
        block(0, {"type": "thinking", "thinking": ""}, {"thinking": "hm"}, {"signature": "sig"}),
        block(1, use, {"partial_json": A[:4]}, {"partial_json": A[4:]}),
        block(2, use | {"id": "t2", "name": "python"}),
    ]
    text = block(0, {"type": "text", "text": ""}, {"text": "do"}, {"text": "ne"})
    model.play(message("tool_use", *blocks), message("end_turn", text))
    body = agent.run(TASK)
    assert (body["final"], body["usage"]["total_tokens"]) == ("done", 18)
    _, asked, results = model.requests[1]["messages"]
    assert asked["content"][:2] == [thinking, use | {"input": json.loads(A)}]
    assert [(r["tool_use_id"], r["is_error"]) for r in results["content"]] == [
        ("t1", False),
        ("t2", True),
    ]
    assert model.headers[0]["authorization"] == f"Bearer {KEY}"

    model.play(message("max_tokens", block(0, use, {"partial_json": A})))
    assert agent.run(TASK, 502)["calls"] == []
    model.play([{"type": "error", "error": {"type": "invalid_request_error", "message": "No"}}])
    assert agent.run(TASK, 502)["error"]["message"].endswith("No")


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_no_key_is_sent_but_the_configured_one(agent, model, provider):
    agent.configure(model__provider=provider, model__api_key_secret=None)
    model.play((400, {}))
    agent.run(TASK, 502)
    assert "dummy" not in json.dumps(model.headers[0])


@pytest.mark.parametrize("name", ["keys", "log_signing_key"])
def test_no_setting_can_name_the_gateways_own_keys(agent, name):
    agent.owner.request("PUT", f"/v1/secrets/{name}", {"value": "dummy"})
    agent.configure(model__api_key_secret=name)
    agent.owner.request("DELETE", f"/v1/secrets/{name}")
    assert "is not set" in agent.run(TASK, 503)["error"]["message"]


def test_another_package_adds_a_provider(start_gateway, tmp_path):
    (tmp_path / "echo-1.dist-info").mkdir()
    (tmp_path / "echo-1.dist-info/METADATA").write_text("Name: echo\nVersion: 1\n")
    (tmp_path / "echo-1.dist-info/entry_points.txt").write_text(
        "[fumehood.providers]\necho = echo:Echo"
    )
    (tmp_path / "echo.py").write_text("""
from fumehood.models import Turn
class Echo:
    def __init__(self, config): pass
    async def stream(self, request): yield Turn(request.messages[-1]["content"])
""")
    gateway = start_gateway(
        env={"PYTHONPATH": str(tmp_path)}, model__provider="echo", model__name="x"
    )
    assert gateway.run(TASK)["final"] == "Go"
