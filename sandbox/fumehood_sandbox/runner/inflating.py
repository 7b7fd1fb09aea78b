"""Unpacks a gzip or deflate body as it arrives, in bounded memory."""

from __future__ import annotations

import zlib
from collections.abc import Iterator

ENCODINGS = ("gzip", "x-gzip", "deflate")

_PIECE_BYTES = 1 << 18


class Inflater:
    """Raises `zlib.error` for a body that is damaged or cut short."""

    def __init__(self) -> None:
        self._member: zlib._Decompress | None = None

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        while chunk:
            if self._member is None or self._member.eof:  # gzip may have several members
                # Some servers send deflate bare, without the header of gzip or zlib.
                has_header = chunk[0] == 0x1F or chunk[0] & 0x0F == 8
                window = zlib.MAX_WBITS | 32 if has_header else -zlib.MAX_WBITS
                self._member = zlib.decompressobj(window)
            yield self._member.decompress(chunk, _PIECE_BYTES)
            chunk = self._member.unused_data if self._member.eof else self._member.unconsumed_tail

    def finish(self) -> bytes:
        if self._member is None:
            return b""
        rest = self._member.flush()
        if not self._member.eof:
            raise zlib.error("the compressed body is cut short")
        return rest
