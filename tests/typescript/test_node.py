"""Runs the tests that are written in JavaScript, against a real gateway."""

import json
import re

import pytest
import trustme

from tests.harness.gateway import Gateway, shell
from tests.harness.model_server import ModelServer, answer, call
from tests.typescript.package import HERE, PACKAGE, SCHEMA, run, types_of


class Adder(ModelServer):
    def reply_to(self, request):
        has_result = request["messages"][-1]["role"] == "tool"
        return answer("It is 5。") if has_result else call("python", code="print(2 + 3)")


@pytest.fixture(scope="module")
def described(tmp_path_factory):
    root, authority = tmp_path_factory.mktemp("node"), trustme.CA()
    files = {name: str(root / name) for name in ("authority", "certificate")}
    authority.cert_pem.write_to_path(files["authority"])
    leaf = authority.issue_cert("127.0.0.1")
    leaf.private_key_and_cert_chain_pem.write_to_path(files["certificate"])
    with Adder() as model, Gateway(root) as gateway:
        gateway.configure(limits__request_mb=1, limits__upload_mb=8)
        gateway.configure(model__provider="openai", model__base_url=model.url, model__name="m")
        yield gateway.new_credential("node", "submitter") | files | {"url": gateway.url}
    assert "unexpected error" not in gateway.log.read_text()


@pytest.mark.parametrize("name", sorted(path.name for path in HERE.glob("*.test.mjs")))
def test_under_node(described, monkeypatch, name):
    """The process must also end by itself, though no client is closed."""
    monkeypatch.setenv("GATEWAY", json.dumps(described))
    assert re.search(r"^# pass [1-9]", run("node", "--test-reporter=tap", HERE / name), re.M)


def test_the_types_are_those_of_the_api(gateway):
    assert SCHEMA.read_text() == types_of(gateway), "run: python -m tests.typescript.package"


def test_the_documented_examples_compile_and_a_wrong_field_does_not():
    page = (PACKAGE.parents[1] / "docs/typescript.md").read_text()
    wrong = '// @ts-expect-error\nawait client.run("true", { sandbox: { memory: 1 } });'
    example = PACKAGE / "dist/example.ts"  # within the package, so that its name resolves
    example.write_text("\n".join([*re.findall(r"```ts\n(.*?)```", page, re.S), wrong]))
    try:
        options = ["--noEmit", "--strict", "--module", "nodenext", "--skipLibCheck"]
        run("node_modules/.bin/tsc", *options, example)
    finally:
        example.unlink()


def test_the_sources_are_formatted_and_the_lock_names_no_host():
    run("npm", "run", "lint")
    assert "://" not in (PACKAGE / "package-lock.json").read_text()


def test_submit_prints_a_task_s_events(gateway):
    task = json.dumps(shell("echo 1", timeouts={"tool_ms": 60_000}))
    lines = run("node", HERE / "submit.mjs", gateway.rpc_url, gateway.token, stdin=task)
    events = [json.loads(line) for line in lines.splitlines()]
    assert (events[1]["data"]["text"][0], events[-1]["type"]) == ("1", "final")
