"""The server gets the request that was made, and the record and the policy's tools agree on it."""

import shlex
import shutil
from pathlib import Path

import pytest

from tests.harness import web
from tests.harness.gateway import Gateway, shell

POLICY = """permit (principal, action in Action::"call", resource);
permit (principal, action == Action::"connect", resource)
when { context.path like "/web/*" || context.path like "/projects/group%2Fproject/*" };
forbid (principal, action == Action::"connect", resource) when { context.path like "/web/admin/*" };
forbid (principal, action == Action::"connect", resource) when { context.query like "*<*" };
"""
ALLOWED = [
    "/web/2020/https://site.test/a//b",
    "/web/./a/../%7eb;v=1?",
    "/web/M%c3%bcnchen?b=%2f&a=1+2&&a",
    "/projects/group%2Fproject/repository/files/src%2Fmain.py/raw?ref=main",
]
DENIED = ["/web//admin/x", "/web/admin%2Fx", "/web/admin;a/x", "/web%2Fa", "/web/../x", "/web/%00"]
DENIED += ["/web/a?b=<"]


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """A gateway that has decided each of the targets."""
    env, tls = web.prepare(tmp_path_factory.mktemp("web"))
    gateway = Gateway(tmp_path_factory.mktemp("paths"), env)
    with gateway, gateway.policy(POLICY), web.Web(tls) as site:
        urls = [site.url + target for target in ALLOWED + DENIED]
        command = shlex.join(["curl", "-s", "--path-as-is", "-H", "SOAPAction: a", *urls])
        gateway.run(shell(command, sandbox={"http_allowlist": [site.host]}))
        yield gateway, site


def test_the_server_and_the_record_get_the_target_that_was_asked_for(world):
    gateway, site = world
    assert [seen["line"] for seen in site.seen] == [f"GET {target}" for target in ALLOWED]
    assert "SOAPAction" in site.seen[0]["names"]
    assert [(r["target"], r["decision"]) for r in gateway.records("request.decided")] == [
        *((target, "allow") for target in ALLOWED),
        *((target, "deny") for target in DENIED),
    ]


def test_explain_agrees_with_the_proxy(world):
    gateway, site = world

    def explain(**fields):
        asked = {"key": "ci", "tool": "shell_command", **fields}
        return gateway.owner.request("POST", "/v1/policy/explain", asked)["decision"]

    decisions = [explain(url=site.url + target) for target in ALLOWED + DENIED]
    assert decisions == ["allow"] * len(ALLOWED) + ["deny"] * len(DENIED)
    assert explain(url="https://faß.test/web/a b/猫#top") == "allow"
    assert explain(url=f"{site.url}/web/a?_method=PUT") == "deny"
    assert explain(url=f"{site.url}/x/../web/a", tool="network_request") == "allow"
    assert [explain(host="a.test", path=path) for path in ("/web/5%?", "/web//admin/")] == [
        "allow",
        "deny",
    ]


def test_replay_and_suggest_agree_with_the_proxy(world):
    gateway, _ = world

    def changed(policy):
        answer = gateway.owner.request("POST", "/v1/policy/replay", {"policy": policy})
        assert answer["unknown"] == 0
        return [(change["record"]["target"], change["decision"]) for change in answer["changes"]]

    assert changed(POLICY) == []
    assert changed(POLICY.replace("/web/admin/*", "*/a/b")) == [
        (ALLOWED[0], "deny"),
        *((target, "allow") for target in DENIED[:3]),
    ]
    draft = gateway.owner.request("POST", "/v1/policy/suggest", {"key": "ci"})["policy"]
    assert "deny" not in dict(changed(draft)).values()


def test_replay_reads_records_that_have_no_target(start_gateway, tmp_path):
    """Version 0.1.0 wrote this log. Its policy names four paths, and one other was denied."""
    shutil.unpack_archive(Path(__file__).with_name("stored") / "requests/0.1.0.tar.gz", tmp_path)
    gateway = start_gateway(root=tmp_path, env={"FUMEHOOD_MASTER_KEY": "01" * 32}, token="unused")
    policy = (gateway.data / "policy.cedar").read_text()
    answer = gateway.owner.request("POST", "/v1/policy/replay", {"policy": policy})
    assert (answer["requests"], answer["unknown"], answer["changed"]) == (5, 0, 0)
