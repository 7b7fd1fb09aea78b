"""What is refused before any connection is attempted."""

from ipaddress import ip_address, ip_network

import h11
import pytest

from fumehood.egress import request
from fumehood.egress.addresses import may_reach
from fumehood.egress.hosts import HostPattern, Origin, origin_of

NOT_PUBLIC = """127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200
    168.63.129.16 192.0.0.192 224.0.0.1 255.255.255.255 :: ::1 fe80::1 fd00:ec2::254 fec0::1 ff02::1
    ::ffff:127.0.0.1 ::10.0.0.1 64:ff9b::a9fe:a9fe 2002:7f00:1:: 2001:0:1::"""


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
def test_an_address_that_is_not_public_is_refused(address):
    assert not may_reach(ip_address(address), [])


def test_public_and_listed_addresses_pass():
    for address in ("93.184.216.34", "2606:2800:220:1::1", "10.1.2.3", "::ffff:10.1.2.3"):
        assert may_reach(ip_address(address), [ip_network("10.1.0.0/16")])


@pytest.mark.parametrize(
    ("entry", "allowed", "refused"),
    [
        ("good.test", "https://GOOD.test. http://good.test", "https://notgood.test"),
        ("good.test", "https://good.test:443", "https://good.test.other.test https://good.test:80"),
        ("*.good.test", "https://a.b.good.test", "https://good.test https://notgood.test"),
        ("good.test:8443", "http://good.test:8443", "https://good.test"),
        ("https://Good.test/", "https://good.test", "http://good.test http://good.test:443"),
        ("*.München.test", "https://a.xn--mnchen-3ya.test", "https://a.munchen.test"),
        ("faß。test", "https://xn--fa-hia.test https://ｆaß.test", "https://fass.test"),
        ("[::1]:8", "http://[0::1]:8", "http://[::2]:8"),
    ],
)
def test_allowlist_entries(entry, allowed, refused):
    matches = [
        HostPattern.parse(entry).matches(origin_of(*u.split("://")))
        for u in f"{allowed} {refused}".split()
    ]
    assert matches == [True] * len(allowed.split()) + [False] * len(refused.split())


@pytest.mark.parametrize(
    "text",
    ["", "*", "a\0.test", "a.test\n", "u@a.test", "a.test/x", "é／.test", "\u200d.test", "a:0"],
)
def test_what_is_not_a_host_is_refused(text):
    with pytest.raises(ValueError, match="not a host"):
        HostPattern.parse(text)


@pytest.mark.parametrize("text", ["0x7f.1", "2130706433", "127.1", "127.0.0.01", "1.2.3.256"])
def test_an_address_has_one_spelling(text):
    with pytest.raises(ValueError, match="not a host"):
        origin_of("http", text)
    assert origin_of("http", "[::ffff:10.0.0.1]") == origin_of("http", "10.0.0.1")


def parse(target, method="GET", **headers):
    head = h11.Request(
        method=method, target=target, headers=list(({"host": "a.test"} | headers).items())
    )
    return request.parse(head, Origin("https", "a.test", 443), target)


@pytest.mark.parametrize(
    ("target", "path"),
    [
        ("/docs/%2e%2E/admin/.?a=/../", "/docs/../admin/."),
        ("//%61dmin//x%20y?", "//admin//x y"),
        ("/@scope%2fname", "/@scope/name"),
        ("/group%2fproject?a=%2f&&b", "/group%2Fproject"),
    ],
)
def test_the_target_is_kept_as_it_was_asked_for(target, path):
    parsed = parse(target, "post")
    assert (parsed.method, parsed.target.text, parsed.target.readings[0]) == ("POST", target, path)


def test_an_offer_of_another_protocol_is_left_out():
    assert parse("/", **{"upgrade": "h2c", "HTTP2-Settings": "AA"}).headers == []


@pytest.mark.parametrize(
    ("target", "more"),
    [
        *((target, {}) for target in ("/%00", "/a%0d%0a", "/%ff", "/%c0%af", "/a#b")),
        ("/?_METHOD=DELETE", {}),
        ("/", {"method": "trace"}),
        ("/", {"X_HTTP_Method_Override": "DELETE"}),
        ("/", {"upgrade": "websocket"}),
        ("/", {"host": "b.test"}),
        ("/", {"content-length": "1", "transfer-encoding": "chunked"}),
    ],
)
def test_what_could_be_read_in_two_ways_is_refused(target, more):
    with pytest.raises(ValueError, match=r"."):
        parse(target, **more)
