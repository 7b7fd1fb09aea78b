"""`./dev test model`: a real tool loop. It tests the plumbing, and not the model's judgement."""

import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx2
import pytest

from tests.harness.gateway import eventually, free_port

HERE = Path(__file__).parent
ROOT = HERE.parents[1]


@pytest.fixture(scope="module")
def llama():
    port = free_port()
    command = ["llama-server", "--model", ROOT / ".venv-model/model.gguf", "--ctx-size", "4096"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--parallel", "1", "--jinja"]
    command += ["--chat-template-file", HERE / "tools.jinja"]

    def is_ready():
        assert server.poll() is None
        with suppress(httpx2.TransportError):
            return httpx2.get(f"http://127.0.0.1:{port}/health").is_success

    with subprocess.Popen(command) as server:
        try:
            eventually(is_ready)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


@pytest.fixture
def agent(start_gateway, llama):
    gateway = start_gateway(model__provider="openai", model__base_url=llama, model__name="smollm2")
    gateway.configure(model__temperature=0, model__max_tokens=100, model__system_prompt="")
    shutil.copytree(ROOT / "examples/add/plugins/add", gateway.data / "plugins/add")
    gateway.allow("add")
    return gateway


@pytest.mark.parametrize(
    ("question", "tool", "answer"),
    [("What is 2 plus 3?", "add", "5"), ("Run the command: pwd", "shell_command", "/workspace")],
)
def test_the_model_calls_a_tool_and_answers_from_its_result(agent, question, tool, answer):
    body = agent.run({"input": question, "tools": ["add", "shell_command"]})
    assert [(call["name"], call["result"].strip()) for call in body["calls"]] == [(tool, answer)]
    assert answer in body["final"]
    assert body["usage"]["input_tokens"] > body["usage"]["output_tokens"] > 0


def test_a_call_that_the_token_limit_cuts_off_does_not_run(agent):
    agent.configure(model__max_tokens=22)
    body = agent.run({"input": "What is 2 plus 3?", "tools": ["add", "shell_command"]}, 502)
    assert (body["calls"], "token limit" in body["error"]["message"]) == ([], True)
