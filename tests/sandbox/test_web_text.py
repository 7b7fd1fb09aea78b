"""How `network_request` reads a URL and a body."""

import codecs
import gzip
import zlib
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fumehood_sandbox.runner.urls import resolve
from fumehood_sandbox.runner.web_text import Text, UnreadableError, unpacked
from tests.fuzz.mutation import mutated

META = '<META http-equiv="Content-Type" content="text/html; charset=koi8-r">'


def read(body, media_type="text/html", label=None, encoding="", size=7):
    chunks = [body[start : start + size] for start in range(0, len(body), size)]
    text = Text(unpacked(chunks, encoding), media_type, label)
    return "".join(text), text.notes


@pytest.mark.parametrize(
    ("text", "codec", "media_type", "label"),
    [
        ("“café” €5", "cp1252", "text/plain", "ISO-8859-1"),
        ("“café”", "cp1252", "text/plain", "us-ascii"),
        ("①髙猫", "cp932", "text/plain", "Shift_JIS"),
        ("朱镕基", "gbk", "text/plain", "gb2312"),
        ("똠방각하", "cp949", "text/plain", "ks_c_5601-1987"),
        ("猫", "utf-16-le", "application/json", "utf-16"),
        ("猫 +ADw-", "utf-8", "text/plain", "utf-7"),
        ("猫\r\n", "utf-8", "application/octet-stream", None),
        (f"<!-- <meta charset=gbk> --><meta charset=no>{META}кот", "koi8-r", "text/html", None),
        (f"{' ' * 5000}{META}кот", "koi8-r", "", None),
        (f"{META}кот", "cp1251", "text/html", "windows-1251"),
        (f"{META}кот", "utf-8", "text/plain", None),
        ("<meta charset='utf-16'>кот", "utf-8", "text/html", None),
        ("<?xml version='1.0' encoding='latin2'?>Łódź", "iso8859-2", "application/rss+xml", None),
    ],
    ids=lambda value: ascii(value)[-20:],
)
def test_the_charset_is_the_one_that_a_browser_takes(text, codec, media_type, label):
    assert read(text.encode(codec), media_type, label) == (text, [])


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_comes_before_the_header(codec):
    assert read("\ufeff猫".encode(codec), label="latin1") == ("猫", [])


def test_a_guess_and_a_late_bad_byte_are_noted():
    text, (note,) = read(b"caf\xe9")
    assert (text, "read as cp1252" in note) == ("café", True)
    text, (note,) = read("猫".encode() * 500_000 + b"\xff", size=1 << 16)
    assert (text == "猫" * 500_000 + "\\xff", "not valid utf-8" in note) == (True, True)


@pytest.mark.parametrize(
    ("body", "more"),
    [
        (b"%PDF-1.7\n%\xe2\xe3", {"media_type": "application/pdf"}),
        (b"PK\3\4\0", {"label": "utf-8"}),
        (gzip.compress(b"text")[:-3], {"encoding": "gzip"}),
        (b"plain", {"encoding": "gzip"}),
    ],
    ids=["pdf", "mislabelled", "cut", "damaged"],
)
def test_what_is_not_text_is_not_shown(body, more):
    with pytest.raises(UnreadableError):
        read(body, **more)


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")), st.integers(1, 50))
def test_text_survives_compression_in_chunks_of_any_size(text, size):
    body = gzip.compress(zlib.compress(text.encode())) + gzip.compress(b"")
    assert read(body, "text/plain", encoding="deflate, GZIP", size=size) == (text, [])


@given(
    mutated(META.encode() + b"\xcb", codecs.BOM_UTF16_LE + b"a\0", b"<![if x]><meta charset=sjis>"),
    st.sampled_from(["", "gzip"]),
    st.sampled_from([None, "euc-jp", "iso-2022-jp", "big5"]),
)
def test_any_body_is_read_or_refused(body, encoding, label):
    with suppress(UnreadableError):
        assert b"\xef\xbf\xbd" not in read(body, label=label, encoding=encoding)[0].encode()


@pytest.mark.parametrize(
    ("location", "url"),
    [
        ("d", "https://a.test/b//d"),
        ("../../../d/.", "https://a.test/d/"),
        ("?", "https://a.test/b//c?"),
        ("#top", "https://a.test/b//c?q"),
        ("//b.test?a=/../", "https://b.test/?a=/../"),
        ("HTTP://b.test/100%/{é}", "http://b.test/100%/%7B%C3%A9%7D"),
        ("/https://b.test/x", "https://a.test/https://b.test/x"),
    ],
)
def test_a_location_is_resolved(location, url):
    assert resolve(location, "https://a.test/b//c?q") == url


@given(st.text(st.sampled_from("//..:?#%@\\ \r\né猫ah[]")))
def test_a_resolved_url_is_one_word_of_ascii_and_stays_as_it_is(location):
    with suppress(ValueError):
        url = resolve(location, "https://a.test/b/c")
        assert (url.isascii(), url.split(), resolve(url)) == (True, [url], url)
