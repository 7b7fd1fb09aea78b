"""What a server gets is what was decided, and no answer of its own brings a secret back."""

import gzip
import json

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from fumehood.egress.hosts import HostPattern, origin_of
from tests.fuzz.mutation import mutated
from tests.harness import web
from tests.harness.gateway import Gateway, python

VALUE = b"dummy-planted-0123456789"


@given(
    mutated(
        b"Good.test.:443",
        b"[::ffff:1.2.3.4]:80",
        b"[2001:db8::1]",
        b"10.0.0.1",
        "faß.test".encode(),
    )
)
def test_a_host_has_one_spelling(data):
    try:
        origin = origin_of("https", data.decode())
    except ValueError:
        return
    assert origin_of("https", origin.host_header) == origin
    assert HostPattern.parse(origin.authority).matches(origin)


REQUESTS = mutated(
    b"GET http://HOST/a/b?c=d HTTP/1.1\r\nHost: HOST\r\nAccept: */*\r\n\r\n",
    b"POST http://HOST/a HTTP/1.1\r\nHost: HOST\r\nContent-Length: 2\r\n\r\nhi",
    b"POST http://HOST HTTP/1.1\r\nHost:HOST\r\nExpect:100-continue\r\nContent-Length:1\r\n\r\n!",
    b"HEAD http://HOST HTTP/1.0\r\n\r\n",
    b"CONNECT HOST HTTP/1.1\r\nHost: HOST\r\n\r\n",
)
ANSWERS = mutated(
    b"HTTP/1.1 200 OK\r\nX-Echo: SECRET\r\nContent-Length: 24\r\n\r\nSECRET",
    b"HTTP/1.1 100 SECRET\r\n\r\nHTTP/1.1 404 SECRET\r\nConnection: close\r\n\r\nSECRET",
    b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n18\r\nSECRET\r\n0\r\nA: SECRET\r\n\r\n",
    b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n" + gzip.compress(VALUE, mtime=0),
)
SENDER = """import json, socket
from concurrent.futures import ThreadPoolExecutor
def send(text):
    with socket.create_connection(("127.0.0.1", 3128), 0.3) as proxy:
        try:
            proxy.sendall(text.encode("latin-1"))
            return proxy.makefile("rb").read().decode("latin-1")
        except OSError:
            return ""
print(json.dumps(list(ThreadPoolExecutor(50).map(send, json.load(open("requests"))))))
"""


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    env, _ = web.prepare(tmp_path_factory.mktemp("web"))
    with Gateway(tmp_path_factory.mktemp("proxied"), env) as gateway, web.Web(None) as site:
        secret = {"value": VALUE.decode(), "hosts": [site.host]}
        gateway.owner.request("PUT", "/v1/secrets/TOKEN", secret)
        with gateway.policy("permit (principal, action, resource);"):
            yield gateway, site


@settings(
    max_examples=max(settings().max_examples // 30, 3),
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(st.lists(st.tuples(REQUESTS, ANSWERS), min_size=50, max_size=50))
def test_the_proxy_survives_any_request_and_any_answer(world, pairs):
    """The task lists the test's own server alone, so a changed host is refused unresolved."""
    gateway, site = world
    texts = [text.decode("latin-1").replace("HOST", site.host) for text, _ in pairs]
    answers = [answer.replace(b"SECRET", VALUE) for _, answer in pairs]
    texts += [f"GET {site.url} HTTP/1.0\r\n\r\n"] * len(answers)

    def answer(handler):
        handler.close_connection = True
        handler.wfile.write(answers[len(site.seen) % len(answers)])

    site.reset()
    site.answer = answer
    sandbox, files = {"http_allowlist": [site.host]}, {"requests": json.dumps(texts)}
    body = gateway.run(python(SENDER, sandbox=sandbox, files=files, timeouts={"tool_ms": 90_000}))
    assert body["status"] == "completed", body
    assert VALUE.decode() not in json.dumps([body, gateway.records(task_id=body["task_id"])])
    assert not [text for text in json.loads(body["calls"][0]["stdout"]) if "gateway met" in text]
    assert '"level": "error"' not in gateway.log.read_text()
    allowed = gateway.records("request.decided", decision="allow")
    decided = {f"{record['method']} {record['target']}" for record in allowed}
    assert {seen["line"] for seen in site.seen} <= decided
