"""Signed here by the documented recipe, and not by the SDK."""

import hashlib
import hmac
import json
import time
import uuid

import httpx2
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from fumehood_sdk.tar import Member, pack
from tests.harness.gateway import python

TASK = python("print('猫 😀')", sandbox={"cpus": 1.0})


def auth(key, body, lead=0.0):
    timestamp = f"{time.time() + lead:.7f}"
    text = f"{timestamp}\n{json.dumps(body, sort_keys=True, ensure_ascii=False)}"
    signature = hmac.new(key["secret_key"].encode(), text.encode(), "sha256").hexdigest()
    return {"access_key": key["access_key"], "timestamp": timestamp, "signature": signature}


def headers(key, body, lead=0.0):
    return {f"X-Pi-{name.replace('_', '-')}": v for name, v in auth(key, body, lead).items()}


def described(method, path, content=b""):
    return {"method": method, "path": path, "sha256": hashlib.sha256(content).hexdigest()}


def send(gateway, method, path, headers, **body):
    return httpx2.request(method, gateway.url + path, headers=headers, trust_env=False, **body)


def refusal(response):
    assert response.status_code == 401, response.text
    return response.json()["error"]["message"]


@pytest.fixture
def key(gateway):
    return gateway.new_credential(uuid.uuid4().hex, "submitter")


@pytest.mark.parametrize("lead", [0, -280, 280])
def test_a_signed_task_runs_under_its_key(gateway, key, lead):
    body = send(gateway, "POST", "/run", headers(key, TASK, lead), json=TASK, timeout=60).json()
    assert body["calls"][0]["stdout"] == "猫 😀\n"
    actor = gateway.records("call.decided", task_id=body["task_id"])[0]["actor"]
    assert (actor["key"], actor["credential"]) == (key["name"], key["access_key"])


@pytest.mark.parametrize(("lead", "words"), [(-400, "s behind"), (400, "s ahead of")])
def test_a_clock_that_is_off_is_told_so(gateway, key, lead, words):
    assert words in refusal(send(gateway, "POST", "/run", headers(key, TASK, lead), json=TASK))


@pytest.mark.parametrize("timestamp", ["", "nan", "1e9", "-1", "١٢٣".encode(), "9" * 400])
def test_a_timestamp_that_is_no_number_is_refused(gateway, key, timestamp):
    sent = headers(key, TASK) | {"X-Pi-timestamp": timestamp}
    assert "timestamp" in refusal(send(gateway, "POST", "/run", sent, json=TASK))


def test_a_signature_covers_the_body_the_method_and_the_query(gateway, key):
    other = python("print(2)")
    assert "not match" in refusal(send(gateway, "POST", "/run", headers(key, TASK), json=other))
    listing = described("GET", "/v1/sessions?limit=1")
    assert send(gateway, "GET", listing["path"], headers(key, listing)).status_code == 200
    assert "not match" in refusal(send(gateway, "GET", "/v1/sessions", headers(key, listing)))
    assert "not match" in refusal(send(gateway, "PUT", listing["path"], headers(key, listing)))
    assert not [r for r in gateway.records("task.started") if r["actor"]["key"] == key["name"]]


def test_a_signature_is_good_once_across_routes_spellings_and_a_crash(start_gateway):
    own = start_gateway()
    sent = headers(own.new_credential("signer", "submitter"), TASK)
    assert send(own, "POST", "/run", sent, json=TASK, timeout=60).status_code == 200
    shouted = sent | {"X-Pi-signature": sent["X-Pi-signature"].upper()}
    assert "used before" in refusal(send(own, "POST", "/stream", shouted, json=TASK))
    own.kill()
    own.start()
    assert "used before" in refusal(send(own, "POST", "/run", sent, json=TASK))
    assert len(own.records("task.started")) == 1


@pytest.mark.parametrize("is_announced", [False, True])
def test_an_upload_that_is_not_the_signed_one_is_not_stored(gateway, key, is_announced):
    signed, other = (b"".join(pack([Member(name, "dir", 0o755)])) for name in "ab")
    covered = described("POST", "/v1/uploads", signed)
    more = {"X-Pi-Content-Sha256": covered["sha256"]} if is_announced else {}
    refusal(send(gateway, "POST", "/v1/uploads", headers(key, covered) | more, content=other))
    good = send(gateway, "POST", "/v1/uploads", headers(key, covered) | more, content=signed)
    uploads = [r for r in gateway.records("workspace.uploaded") if r["actor"]["key"] == key["name"]]
    assert [record["workspace"] for record in uploads] == [good.json()["upload"]]


def test_failures_are_limited_without_shutting_others_out(gateway, key):
    forged, covered = key | {"secret_key": "wrong"}, described("GET", "/v1/info")
    with httpx2.Client(base_url=gateway.url, trust_env=False) as http:
        tries = (http.get("/v1/info", headers=headers(forged, covered)) for _ in range(2000))
        assert next(each for each in tries if each.status_code != 401).status_code == 429
    other = gateway.new_credential(uuid.uuid4().hex, "submitter")
    assert send(gateway, "GET", "/v1/info", headers(other, covered)).status_code == 200


def test_a_revoked_key_signs_nothing(gateway, key):
    gateway.owner.request("DELETE", f"/v1/keys/{key['name']}")
    assert "revoked" in refusal(send(gateway, "POST", "/run", headers(key, TASK), json=TASK))


def test_on_a_signed_connection_each_message_is_signed_and_good_once(gateway, key):
    request = {"jsonrpc": "2.0", "id": 1, "method": "server.info"}
    handshake, signed = headers(key, {}), request | {"auth": auth(key, request)}
    stranger = gateway.new_credential(uuid.uuid4().hex, "submitter")
    with connect(gateway.rpc_url, additional_headers=handshake, proxy=None) as socket:

        def answer(message):
            socket.send(json.dumps(message))
            return json.loads(socket.recv())

        assert answer(signed)["result"]["api_versions"] == [1]
        assert "result" in answer(request | {"auth": headers(key, request)})
        for message in (
            signed,
            request,
            request | {"id": 2, "auth": auth(key, request)},
            request | {"auth": auth(stranger, request)},
        ):
            assert answer(message)["error"]["code"] == -32001
    with pytest.raises(InvalidStatus, match="401") as again:
        connect(gateway.rpc_url, additional_headers=handshake, proxy=None).__enter__()
    assert b"used before" in again.value.response.body
