"""What the commands make of a log that has requests, secrets, approvals and sign-ins."""

import json

from jsonschema import Draft202012Validator
from ocsf_json_schema import OcsfJsonSchemaEmbedded, get_ocsf_schema

from tests.console.scene import POLICY, ask_for_approval


def replay(gateway, policy, **more):
    body = {"policy": policy, "session": "bill-482", **more}
    answer = gateway.owner.request("POST", "/v1/policy/replay", body)
    return [(each["record"]["event"], each["was"], each["decision"]) for each in answer["changes"]]


def test_a_replay_covers_requests_and_secrets(scene):
    gateway = scene.gateway
    assert replay(gateway, POLICY) == []
    held = POLICY.replace('@id("read-tickets")', "@approval")
    assert replay(gateway, held) == [("request.decided", "allow", "approval")]
    no_secret = POLICY.replace("TICKET_TOKEN", "OTHER")
    assert replay(gateway, no_secret) == [("call.decided", "allow", "deny")] * 4
    assert replay(gateway, no_secret, newest=2) == [("call.decided", "allow", "deny")]


def test_a_suggestion_covers_requests_and_secrets(scene):
    body = {"key": "ci", "session": "bill-482"}
    draft = scene.gateway.owner.request("POST", "/v1/policy/suggest", body)["policy"]
    assert 'Host::"good.test"' in draft
    assert replay(scene.gateway, draft) == []


def test_explain_covers_requests_and_secrets(scene):
    def explain(*words):
        ask = ["policy", "explain", "--tool", "python", "--arguments", '{"code": ""}']
        return scene.gateway.cli(*ask, *words).stdout.decode()

    assert '@id("read-tickets")' in explain("--url", "https://GOOD.test/a")
    assert explain("--url", "https://good.test/a", "--method", "post").startswith("deny")
    assert explain("--secret", "OTHER").startswith("deny: the secret OTHER")


def test_these_records_too_export_as_valid_ocsf(scene, visitor):
    _, approval = ask_for_approval(scene.gateway)
    scene.gateway.owner.request("POST", f"/v1/approvals/{approval}", {"approve": False})
    visitor("auditor").send_form("/sign-out")
    lines = visitor("auditor").send_form("/audit/export", format="ocsf").content.splitlines()
    events = {(event := json.loads(line))["metadata"]["event_code"]: event for line in lines}
    schema = OcsfJsonSchemaEmbedded(get_ocsf_schema(version="1.6.0"))
    for name in (
        *("request.decided", "request.finished", "approval.requested", "approval.answered"),
        *("sign_in.succeeded", "sign_in.ended"),
    ):
        kind = schema.lookup_class_name_from_uid(events[name]["class_uid"])
        Draft202012Validator(schema.get_class_schema(kind, [])).validate(events[name])
