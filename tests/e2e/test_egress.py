"""The proxy, and secrets that code can use but not read."""

import gzip
import io
import json
import os
import re
import select
import shutil
import socket
import subprocess
import sys
import time
import zipfile
from base64 import b64encode
from hashlib import sha256
from importlib import metadata
from pathlib import Path

import pytest

from tests.harness import web
from tests.harness.engines import Gateway
from tests.harness.gateway import calls, eventually, shell

ROOT = Path(__file__).parents[2]
VALUE = "dummy/planted+0123456789"
ALL = "permit (principal, action, resource);"
LIBRARIES = "requests urllib3 idna certifi httpx2 httpcore2 h11 anyio truststore typing_extensions"
AUTH = '-H "Authorization: Bearer $TOKEN"'


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """When all tests here have used the planted secret, it must be found nowhere."""
    folder = tmp_path_factory.mktemp("web")
    env, tls = web.prepare(folder)
    with (
        Gateway(tmp_path_factory.mktemp("egress"), env) as gateway,
        web.Web(tls) as https,
        web.Web(None) as http,
    ):
        hosts = ["--host", https.host, "--host", http.host]
        gateway.cli("secrets", "set", "TOKEN", *hosts, stdin=VALUE.encode()).check_returncode()
        gateway.lookups = folder / "lookups"
        yield gateway, https, http
    assert "unexpected error" not in gateway.log.read_text()
    assert not [
        p for p in gateway.root.rglob("*") if p.is_file() and VALUE[6:].encode() in p.read_bytes()
    ]


@pytest.fixture
def gw(world):
    with world[0].policy(ALL):
        world[0].lookups.write_text("")
        yield world[0]


@pytest.fixture
def site(world):
    world[1].reset()
    return world[1]


@pytest.fixture
def plain(world):
    world[2].reset()
    return world[2]


def online(command, *hosts, **fields):
    return shell(command, sandbox={"http_allowlist": hosts}, timeouts={"tool_ms": 90_000}, **fields)


def test_curl_and_urllib_work_with_keep_alive_and_are_on_record(gw, site, plain):
    fetch = f"import urllib.request as r; print(r.urlopen('{site.url.upper()}').read())"
    command = f'curl -sS {site.url}/a {site.url}/b/../c {plain.url}; python3 -c "{fetch}"'
    body = gw.run(online(command, site.host, plain.host))
    assert body["final"] == "hellohellohellob'hello'\n"
    assert site.seen[0]["client"] == site.seen[1]["client"]
    decided = gw.records(
        "request.decided", task_id=body["task_id"], host="good.test", decision="allow"
    )
    assert [record["url_path"] for record in decided] == ["/a", "/c", "/", "/"]


def test_requests_and_httpx_work(gw, site, tmp_path):
    for name in [
        "requests",
        "urllib3",
        "idna",
        "certifi",
        "httpx2",
        "httpcore2",
        "h11",
        "anyio",
        "truststore",
        "typing_extensions",
    ]:
        for file in (f for f in metadata.files(name) if f.parts[0] != ".." and f.suffix != ".pyc"):
            (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file.locate(), tmp_path / file)
    code = f"import requests, httpx2\nfor m in requests, httpx2: print(m.get('{site.url}').text)"
    result = gw.cli(
        "run", "--upload", tmp_path, "--allow-host", site.host, "--", "python3", "-c", code
    )
    assert result.stdout == b"hello\nhello\n", result.stderr


def test_strict_certificate_checks_pass(gw, site):
    """These are Python 3.13's defaults."""
    code = f"""import ssl, urllib.request as r
c = ssl.create_default_context()
c.verify_flags |= ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
print(r.urlopen('{site.url}', context=c).status)"""
    assert gw.run(online(f'python3 -c "{code}"', site.host))["final"] == "200\n"


def test_large_bodies_and_many_connections_stream_intact(gw, site):
    site.answer = lambda handler: handler.reply(handler.body or b"x")
    command = f"""head -c 30000000 /dev/urandom > /tmp/f; sha256sum < /tmp/f
        curl -sS --data-binary @/tmp/f {site.url} | sha256sum
        curl -s -Z --parallel-immediate --parallel-max 140 '{site.url}/[1-150]' | wc -c"""
    first, second, count = gw.result(online(command, site.host))["stdout"].splitlines()
    assert (first[:64], first, count) == (sha256(site.seen[0]["body"]).hexdigest(), second, "150")


@pytest.mark.parametrize("host", ["notgood.test:{}", "good.test.other.test:{}", "good.test:1"])
def test_an_unlisted_host_is_refused_before_any_lookup(gw, site, host):
    host = host.format(site.server_port)
    body = gw.run(online(f"curl -sS -w '%{{http_code}}' https://{host}", site.host))
    assert re.search(r"not in the task's allowlist.*\n403", body["final"])
    assert [refused["host"] for refused in body["calls"][0]["refused"]] == [host.partition(":")[0]]
    assert gw.records("request.decided", task_id=body["task_id"], decision="deny")
    assert (gw.lookups.read_text(), site.seen) == ("", [])


def test_a_redirect_or_another_host_header_reaches_no_second_server(gw, site, plain):
    site.answer = lambda handler: handler.reply(status=302, Location=plain.url)
    command = f"curl -sL {site.url}; curl -s -H 'Host: other.test' {site.url}"
    printed = gw.run(online(command, site.host))["final"]
    assert ("allowlist" in printed, "Host header differs" in printed) == (True, True)
    assert (len(site.seen), plain.seen) == (1, [])


def test_the_policy_must_permit_it_too_and_the_denial_says_how(gw, site):
    with gw.policy('permit (principal, action in Action::"call", resource);'):
        task = online(f"curl -s {site.url}", site.host)
        line = gw.result(task)["refused"][0]["reason"].partition("with: fumehood ")[2]
        assert not site.seen
        gw.cli(*line.split()).check_returncode()
        assert gw.run(task)["final"] == "hello"
        assert (
            "POST to good.test is denied"
            in gw.run(online(f"curl -sd x {site.url}", site.host))["final"]
        )
        assert "--secret TOKEN" in gw.run(task | {"secrets": ["TOKEN"]}, 403)["error"]["message"]


def test_private_addresses_the_gateway_and_untrusted_servers_are_refused(gw, site):
    own, port = gw.url.removeprefix("http://"), site.server_port
    for url, reason in [
        (f"https://private.test:{port}", "not public"),
        (f"http://{own}", "the gateway itself"),
        (f"https://uncertified.test:{port}", "certificate is not trusted"),
    ]:
        assert reason in gw.run(online(f"curl -s {url}", url))["final"]
    assert not site.seen


def test_a_secret_is_swapped_on_the_way_and_is_nowhere_in_the_container(gw, site, engine_api):
    command = f"""curl -s {AUTH} {site.url}; curl -s -u "git:$TOKEN" {site.url}
        cat /proc/[0-9]*/environ; grep -rl 'plan[t]ed' /tmp /workspace /dev/shm ~; true"""
    result = gw.result(online(command, site.host, secrets=["TOKEN"]))
    basic = b64encode(f"git:{VALUE}".encode()).decode()
    assert [seen["authorization"] for seen in site.seen] == [f"Bearer {VALUE}", f"Basic {basic}"]
    assert "TOKEN=fumehood_" in result["stdout"]
    assert "planted" not in json.dumps([result, gw.containers()])
    assert gw.records("request.decided")[-1]["secrets"] == ["TOKEN"]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (AUTH + " https://other.test:{port}", "not bound to other.test"),
        (AUTH + " {plain}", "https alone"),
        ('-H "X-Note: $TOKEN" {site}', "Authorization alone"),
        ("{site}/?t=$TOKEN", "Authorization alone"),
    ],
)
def test_a_placeholder_anywhere_else_is_refused_and_recorded(gw, site, plain, options, reason):
    command = "curl -s " + options.format(port=site.server_port, plain=plain.url, site=site.url)
    hosts = site.host, plain.host, f"other.test:{site.server_port}"
    assert reason in gw.run(online(command, *hosts, secrets=["TOKEN"]))["final"]
    assert (site.seen, plain.seen, gw.records("request.decided")[-1]["decision"]) == (
        [],
        [],
        "deny",
    )


def in_pieces(handler):
    handler.reply(Content_Length=str(len(VALUE)), X_Echo=VALUE)
    for byte in VALUE.encode():
        time.sleep(0.002)
        handler.wfile.write(bytes([byte]))


@pytest.mark.parametrize(
    ("answer", "seen"),
    [
        (in_pieces, "*" * len(VALUE)),
        (
            lambda h: h.reply(
                gzip.compress(b"a") + gzip.compress(VALUE.encode()), Content_Encoding="gzip"
            ),
            "a*****",
        ),
        (lambda h: h.reply(VALUE.encode()[::-1], Content_Encoding="br"), "cannot be masked"),
        (lambda h: h.reply(VALUE.encode()[:15], status=206), "cannot be masked"),
        (lambda h: h.wfile.write(VALUE.encode() + b"\r\n\r\n"), "RemoteProtocolError"),
    ],
)
def test_an_echo_is_masked_even_for_a_call_without_the_secret(gw, site, answer, seen):
    site.answer = answer
    printed = gw.run(online(f"curl -si --compressed -r 0-14 {site.url}", site.host))["final"]
    assert (seen in printed, "planted" in printed) == (True, False)
    assert (site.seen[0].get("range"), site.seen[0]["accept-encoding"]) == (None, "identity")


def test_grants_end_with_their_call_and_new_ones_get_a_new_container(gw, site):
    offline = {"http_allowlist": [], "secrets": []}
    task = shell(
        "touch /tmp/left",
        "ls /tmp; echo $TOKEN > old",
        f'curl -s -H "Authorization: $(cat old)" {site.url}',
        f"echo $TOKEN; curl -sx 127.0.0.1:3128 {site.url} || echo closed",
        sandbox={"http_allowlist": [site.host], "scope": "task"},
        secrets=["TOKEN"],
    )
    task["calls"][0] |= offline
    task["calls"][3] |= offline
    assert [call["stdout"] for call in gw.run(task)["calls"]] == ["", "", "hello", "\nclosed\n"]
    assert site.seen[0]["authorization"].startswith("fumehood_")


def test_network_request_and_a_changed_secret(gw, site):
    request = {"url": site.url, "method": "post", "headers": {"X-Key": "$CHANGING"}, "body": "猫"}
    task = calls(
        ("network_request", request), sandbox={"http_allowlist": [site.host]}, secrets=["CHANGING"]
    )
    for value in ("dummy-one", "dummy-two"):
        gw.cli(
            "secrets",
            "set",
            "CHANGING",
            "--host",
            site.host,
            "--header",
            "X-Key",
            stdin=value.encode(),
        )
        assert gw.run(task)["final"].endswith("\n\nhello")
        assert (site.seen[-1]["x-key"], site.seen[-1]["body"].decode()) == (value, "猫")
    refused = gw.result(calls(("network_request", {"url": site.url})))
    assert (refused["status"], refused["refused"][0]["host"]) == ("error", "good.test")


def test_the_ticket_example(gw, site):
    folder = shutil.copytree(
        ROOT / "examples/ticket/plugins/internal-ticket", gw.data / "plugins/t"
    )
    manifest = folder / "plugin.json"
    manifest.write_text(manifest.read_text().replace("https://tickets.example.com", site.url))
    gw.cli("secrets", "set", "TICKET_TOKEN", "--host", site.host, stdin=b"dummy-ticket")
    site.answer = lambda handler: handler.reply(b'{"state": "open"}')
    task = calls(("query_ticket", {"ticket_id": "T-1"}))
    assert gw.run(task)["final"] == '{"state": "open"}'
    assert (site.seen[0]["line"], site.seen[0]["authorization"]) == (
        "GET /tickets/T-1",
        "Bearer dummy-ticket",
    )
    assert gw.run(task | {"sandbox": {"network_policy": "none"}})["status"] == "failed"
    assert len(site.seen) == 1


def test_a_call_moves_no_more_than_its_limit(gw, site):
    site.answer = lambda handler: handler.reply(bytes(3 << 20))
    gw.configure(limits__egress_mb=1)
    result = gw.result(online(f"curl -so /dev/null {site.url}", site.host))
    gw.configure(limits__egress_mb=None)
    assert (result["status"], "limits.egress_mb" in result["refused"][0]["reason"]) == (
        "error",
        True,
    )


def test_a_corporate_proxy_and_the_header_template(gw, site, plain):
    def corporate(handler):
        if handler.command != "CONNECT":
            handler.reply(b"proxied")
            return
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        with socket.create_connection(site.server_address) as far:
            ends = {far: handler.connection, handler.connection: far}
            while data := (source := select.select(ends, [], [])[0][0]).recv(65536):
                ends[source].sendall(data)

    plain.answer = corporate
    gw.cli("secrets", "set", "CORP", stdin=b"user:dummy-password")
    settings = {
        "upstream_proxy": f"http://{web.ADDRESS}:{plain.server_port}",
        "upstream_proxy_secret": "CORP",
    }
    settings["headers"] = '{"X-Caller": "{key}/{tool}"}'
    gw.configure(**{f"egress__{name}": value for name, value in settings.items()})
    command = f"curl -s -H 'X-Caller: forged' {site.url} http://other.test/x"
    printed = gw.run(online(command, site.host, "other.test"))["final"]
    gw.configure(**{f"egress__{name}": None for name in settings})
    assert (printed, site.seen[0]["x-caller"]) == ("helloproxied", "ci/shell_command")
    assert [seen["line"] for seen in plain.seen] == [
        f"CONNECT {site.host}",
        "GET http://other.test/x",
    ]
    assert all(seen["proxy-authorization"].startswith("Basic ") for seen in plain.seen)
    assert "proxy-authorization" not in site.seen[0]


def test_a_request_that_needs_approval_passes_once_and_unchanged(gw, site):
    def post(text):
        return gw.run(online(f"curl -s {AUTH} -d {text} {site.url}", site.host, secrets=["TOKEN"]))[
            "final"
        ]

    with gw.policy(
        ALL + '@approval("writes") permit (principal, action == Action::"connect", resource);'
    ):
        approval_id = re.search(r'"approval_id": "(\w+)"', post("one"))[1]
        assert b'"body": "one"' in gw.cli("approvals", "list").stdout
        gw.cli("approvals", "approve", approval_id).check_returncode()
        assert [post(text).startswith("hello") for text in ("two", "one", "one")] == [
            False,
            True,
            False,
        ]
    assert [seen["body"] for seen in site.seen] == [b"one"]
    assert gw.records("request.decided", approval_id=approval_id, approved_by="owner")


def test_the_ci_recipe(gw, site, tmp_path):
    """The commands and the policy are those of docs/ci.md."""
    (source := tmp_path / "app.git").mkdir()
    (source / "test_app.py").write_text(
        "import os, unittest, tiny\nclass T(unittest.TestCase):\n"
        "    def test(self): assert tiny.OK and not {'GIT_TOKEN', 'https_proxy'} & {*os.environ}"
    )
    (source / "requirements.txt").write_text("tiny")
    commit = "git init -q; git add .; git -c user.name=t -c user.email=t@t.test commit -qm t"
    subprocess.run(commit, shell=True, cwd=source, check=True)
    with zipfile.ZipFile(wheel := io.BytesIO(), "w") as archive:
        archive.writestr("tiny.py", "OK = True")
        archive.writestr(
            "tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n"
        )
        archive.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
        archive.writestr("tiny-1.dist-info/RECORD", "")

    def serve(handler):
        path, _, query = handler.path.partition("?")
        if path.startswith("/simple"):
            page = b'<a href="tiny-1-py3-none-any.whl">tiny</a>'
            return handler.reply(
                wheel.getvalue() if path.endswith("whl") else page, Content_Type="text/html"
            )
        if (
            handler.headers["Authorization"]
            != "Basic " + b64encode(f"ci:{VALUE}".encode()).decode()
        ):
            return handler.reply(status=401, WWW_Authenticate="Basic")
        env = {
            "GIT_PROJECT_ROOT": tmp_path,
            "GIT_HTTP_EXPORT_ALL": "",
            "PATH_INFO": path,
            "QUERY_STRING": query,
        }
        env |= {
            "REQUEST_METHOD": handler.command,
            "CONTENT_TYPE": handler.headers["Content-Type"] or "",
        }
        output = subprocess.check_output(
            ["git", "http-backend"], input=handler.body, env=os.environ | env
        )
        head, _, body = output.partition(b"\r\n\r\n")
        return handler.reply(body, Content_Type=re.search(r"Content-Type: (\S+)", head.decode())[1])

    site.answer = serve
    page = (ROOT / "docs/ci.md").read_text().replace('Host::"git.example.com"', 'Host::"good.test"')
    page = page.replace('Host::"index.example.com"', 'Host::"other.test"')
    page = page.replace("git.example.com", site.host).replace(
        "index.example.com", f"other.test:{site.server_port}"
    )
    (policy,), (*_, store, job, push) = (
        re.findall(rf"```{kind}\n(.*?)```", page, re.S) for kind in ("cedar", "sh")
    )
    env = gw.env | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "TOKEN": VALUE}
    subprocess.run(store, shell=True, env=env, check=True)
    env |= {"FUMEHOOD_URL": gw.url, "FUMEHOOD_TOKEN": gw.token}
    with gw.policy(policy):
        tested, pushed = (
            subprocess.run(c, shell=True, env=env, capture_output=True, text=True)
            for c in (job, push)
        )
    assert (tested.returncode, "Ran 1 test" in tested.stderr) == (0, True), tested.stderr
    assert (pushed.returncode, "is denied to the key ci" in pushed.stderr) == (128, True)
    assert not [seen for seen in site.seen if "receive-pack" in seen["line"]]
    assert "planted" not in tested.stderr + tested.stdout + pushed.stderr


def test_the_webhook_names_an_approval_and_not_its_contents(gw, site):
    gw.configure(approvals__webhook_url=f"https://{web.ADDRESS}:{site.server_port}/hook")
    with gw.policy(f"@approval {ALL}"):
        events = gw.sdk.stream(**shell("echo confidential"))
        asked = next(event.data for event in events if event.type == "approval_required")
        (hook,) = eventually(lambda: site.seen)
        events.close()
    gw.configure(approvals__webhook_url=None)
    assert json.loads(hook["body"])["approval_id"] == asked["approval_id"]
    assert b"confidential" not in hook["body"]


def test_a_url_that_holds_a_stored_value_is_refused_and_recorded_masked(gw, site):
    half = len(VALUE) // 2
    value = f"'{VALUE[:half]}''{VALUE[half:]}'"  # the task's own text must not hold it
    body = gw.run(online(f"curl -sG {site.url}/a --data-urlencode key={value}", site.host))
    assert "the URL holds the value of a stored secret" in body["calls"][0]["stdout"]
    (record,) = gw.records("request.decided", task_id=body["task_id"])
    assert (record["decision"], record["masked"]) == ("deny", '"/a?key=****"')
    assert not site.seen
