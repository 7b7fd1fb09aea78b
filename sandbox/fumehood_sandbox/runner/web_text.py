"""Turns a response's body into text, as a browser does, and says where that is not possible."""

from __future__ import annotations

import codecs
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

from .charsets import codec_for
from .inflating import ENCODINGS, Inflater

_SAMPLE_BYTES = 1 << 20  # the encoding is chosen from these, and the rest is streamed
_META_BYTES = 1 << 16
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_XML_DECLARATION = re.compile(r"""<\?xml[^>]*\sencoding\s*=\s*["']([^"']*)""")
_CONTENT_CHARSET = re.compile(r"""charset\s*=\s*["']?([^\s;"']+)""", re.IGNORECASE)


class UnreadableError(Exception):
    """The body is not text, or not in a form that can be read here."""


def unpacked(chunks: Iterable[bytes], content_encoding: str) -> Iterable[bytes]:
    for name in reversed(content_encoding.lower().replace(",", " ").split()):
        if name in ENCODINGS:
            chunks = _inflated(chunks)
        elif name in ("br", "zstd", "compress"):  # browsers ignore a name that they do not know
            raise UnreadableError(f"the body is compressed with {name}, which cannot be read here")
    return chunks


def _inflated(chunks: Iterable[bytes]) -> Iterator[bytes]:
    inflater = Inflater()
    try:
        for chunk in chunks:
            yield from inflater.feed(chunk)
        yield inflater.finish()
    except zlib.error:
        raise UnreadableError("the compressed body is damaged or cut short") from None


class Text:
    """The pieces of a body's text. Once they are read, `notes` says what is in doubt."""

    def __init__(self, chunks: Iterable[bytes], media_type: str, label: str | None) -> None:
        self.notes: list[str] = []
        self._chunks = iter(chunks)
        self._media_type = media_type
        self._label = label
        self._bad_bytes = 0

    def __iter__(self) -> Iterator[str]:
        sample = b""
        while len(sample) < _SAMPLE_BYTES and (chunk := next(self._chunks, None)) is not None:
            sample += chunk
        mark = next((mark for mark in _MARKS if sample.startswith(mark)), b"")
        codec = _MARKS.get(mark) or codec_for(self._label) or self._declared_in(sample)
        if "\0" in sample.decode(codec or "latin-1", "ignore"):
            raise UnreadableError("the body is binary")
        codec = codec or self._guess(sample)
        codecs.register_error("escape", self._escape)
        yield from codecs.iterdecode(chain([sample[len(mark) :]], self._chunks), codec, "escape")
        if self._bad_bytes:
            self.notes.append(
                f"the body is not valid {codec}; bytes shown as \\xNN instead: {self._bad_bytes}"
            )

    def _declared_in(self, sample: bytes) -> str | None:
        start, labels = sample[:_META_BYTES].decode("latin-1"), []
        if self._media_type in ("text/html", ""):
            labels += _meta_labels(start)
        if self._media_type.endswith(("xml", "html")) or not self._media_type:
            labels += [match[1]] if (match := _XML_DECLARATION.match(start)) else []
        codec = next(filter(None, map(codec_for, labels)), None)
        # A declaration that could be read as ASCII is not in UTF-16, whatever it says.
        return "utf-8" if codec and codec.startswith("utf-16") else codec

    def _guess(self, sample: bytes) -> str:
        with suppress(UnicodeDecodeError):
            codecs.utf_8_decode(sample, "strict", len(sample) < _SAMPLE_BYTES)
            return "utf-8"
        if self._media_type.endswith(("json", "xml")):  # these are UTF-8 unless they say otherwise
            return "utf-8"
        if not self._media_type.startswith("text/") and self._media_type:
            raise UnreadableError("the body is binary, or text that is not UTF-8")
        self.notes.append("the body is not UTF-8 and names no known charset; it was read as cp1252")
        return "cp1252"

    def _escape(self, error: UnicodeError) -> tuple[str, int]:
        if not isinstance(error, UnicodeDecodeError):
            raise error
        bad = error.object[error.start : error.end]
        self._bad_bytes += len(bad)
        return "".join(f"\\x{byte:02x}" for byte in bad), error.end


def _meta_labels(html: str) -> list[str]:
    from html.parser import HTMLParser  # slow to import, and most responses do not need it

    labels = []

    class Parser(HTMLParser):
        def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
            named = {name: value or "" for name, value in attrs} if tag == "meta" else {}
            if "charset" in named:
                labels.append(named["charset"])
            elif named.get("http-equiv", "").lower() == "content-type":
                labels.extend(_CONTENT_CHARSET.findall(named.get("content", "")))

    with suppress(AssertionError, NotImplementedError):  # raised for some malformed declarations
        Parser().feed(html)
    return labels
