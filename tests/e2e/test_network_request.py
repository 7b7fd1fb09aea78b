"""`network_request` asks and reads as a browser does."""

import gzip
import zlib

import pytest

from tests.harness import web
from tests.harness.gateway import Gateway, calls


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    env, tls = web.prepare(tmp_path_factory.mktemp("web"))
    gateway = Gateway(tmp_path_factory.mktemp("fetch"), env)
    with gateway, gateway.policy("permit (principal, action, resource);"), web.Web(tls) as site:
        yield gateway, site


@pytest.fixture
def site(world):
    world[1].reset()
    return world[1]


@pytest.fixture
def fetch(world, site):
    def run(url=site.url, status=200, secrets=(), **arguments):
        hosts = [f"{name}.test:{site.server_port}" for name in ("good", "other", "faß")]
        task = calls(("network_request", {"url": url, **arguments}), secrets=secrets)
        return world[0].result(task | {"sandbox": {"http_allowlist": hosts}}, status)

    return run


def redirect(places):
    """Each path in `places` leads to its status and location."""

    def answer(handler):
        status, location = places.get(handler.path, (200, ""))
        handler.reply(b"body", status=status, Location=location.encode().decode("latin-1"))

    return answer


def test_a_url_may_have_any_letters_and_spaces(world, site, fetch):
    result = fetch(f'https://Faß.test:{site.server_port}/a b//München%2F/x/../猫?q=é "x"#top')
    assert result["stdout"] == "HTTP 200\nContent-Type: text/plain\n\nhello"
    assert site.seen[0]["line"] == "GET /a%20b//M%C3%BCnchen%2F/%E7%8C%AB?q=%C3%A9%20%22x%22"
    assert site.seen[0]["host"] == (host := f"xn--fa-hia.test:{site.server_port}")
    decided = world[0].records("call.decided")[-1]
    assert host in decided["allowlist"]
    assert decided["arguments"]["url"].startswith(f"https://{host}/a b")


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("https://me:word@good.test/", "Authorization header"),
        ("https://good.test/a\nb", "control character"),
        ("https://good test/", "not a host"),
        ("https:///a", "not an http or https URL"),
    ],
)
def test_a_bad_url_is_explained(fetch, url, words):
    assert words in fetch(url, 422)["reason"]


def test_headers_are_sent_as_they_are_written(site, fetch):
    fetch(headers={"SOAPAction": "$HOME ${x} 猫", "user-agent": "mine"})
    (seen,) = site.seen
    assert seen["soapaction"].encode("latin-1").decode() == "$HOME ${x} 猫"
    assert (seen["user-agent"], "SOAPAction" in seen["names"]) == ("mine", True)


def test_a_redirect_may_name_any_letters_and_the_result_says_where_it_led(site, fetch):
    far = f"//faß.test:{site.server_port}/猫"
    site.answer = redirect({"/a//b": (302, "ü x"), "/a//%C3%BC%20x": (308, far)})
    lines = fetch(f"{site.url}/a//b")["stdout"].splitlines()
    assert lines[2:] == [f"URL: https://fa%C3%9F.test:{site.server_port}/%E7%8C%AB", "", "body"]
    assert site.seen[-1]["host"].startswith("xn--fa-hia.test")


@pytest.mark.parametrize(
    ("status", "method", "then"),
    [(302, "POST", "GET"), (301, "PUT", "PUT"), (303, "PUT", "GET"), (307, "POST", "POST")],
)
def test_a_redirect_keeps_the_method_and_the_body_or_drops_both(site, fetch, status, method, then):
    site.answer = redirect({"/": (status, "/next")})
    fetch(method=method, body="{}", headers={"Content-Type": "application/json"})
    seen = site.seen[1]
    body = (b"", None) if then == "GET" else (b"{}", "application/json")
    assert (seen["line"], seen["body"], seen.get("content-type")) == (f"{then} /next", *body)


def test_credentials_do_not_follow_a_redirect_to_another_origin(world, site, fetch):
    first = f"other.test:{site.server_port}"
    secret = {"value": "dummy-0123456789", "hosts": [first], "header": "X-Key"}
    world[0].owner.request("PUT", "/v1/secrets/KEY", secret)
    site.answer = redirect({"/": (302, "/b"), "/b": (302, f"{site.url}/c")})
    headers = {"Authorization": "a", "Cookie": "b", "X-Key": "$KEY", "X-Note": "c"}
    assert fetch(f"https://{first}", headers=headers, secrets=["KEY"])["status"] == "ok"
    assert [[name for name in headers if name in seen["names"]] for seen in site.seen] == [
        [*headers],
        [*headers],
        ["X-Note"],
    ]


@pytest.mark.parametrize(
    ("location", "words"),
    [("/", "more than 20 redirects"), ("file:///etc/passwd", "not an http or https URL")],
)
def test_a_redirect_that_leads_nowhere_fails(site, fetch, location, words):
    site.answer = redirect({"/": (302, location)})
    result = fetch()
    assert (result["status"], words in result["stderr"]) == ("error", True)


@pytest.mark.parametrize(
    ("encoding", "pack"),
    [("gzip", gzip.compress), ("deflate", lambda data: zlib.compress(data)[2:-4])],
)
def test_a_compressed_page_in_another_charset_is_read(site, fetch, encoding, pack):
    page = "<meta charset=Shift_JIS>①猫"
    headers = {"Content_Type": "text/html", "Content_Encoding": encoding}
    site.answer = lambda handler: handler.reply(pack(page.encode("cp932")), **headers)
    assert fetch()["result"] == f"HTTP 200\nContent-Type: text/html\n\n{page}"
    assert fetch(method="HEAD")["result"] == "HTTP 200\nContent-Type: text/html\n\n"


@pytest.mark.parametrize(
    ("body", "headers", "status", "words"),
    [
        (b"\x89PNG\r\n\x1a\n\0", {"Content_Type": "image/png"}, "error", "binary. A command can"),
        (b"\x0b\x80", {"Content_Encoding": "br"}, "error", "compressed with br"),
        (b"half", {"Content_Length": "8", "Connection": "close"}, "error", "before the whole body"),
        (b"caf\xe9", {"Content_Type": "text/plain; charset=utf-8"}, "ok", "caf\\xe9\n[stderr]"),
    ],
)
def test_a_body_that_is_not_whole_text_is_reported(site, fetch, body, headers, status, words):
    site.answer = lambda handler: handler.reply(body, **headers)
    result = fetch()
    assert (result["status"], words in result["result"]) == (status, True)
    assert "\ufffd" not in result["result"]
