"""Bounds a request's line and headers, in size and in time. They come before any key is seen."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_MAX_HEAD_BYTES = 1 << 16
_HEAD_SECONDS = 30
_GOODBYE_SECONDS = 0.5


class BoundedProtocol(HttpToolsProtocol):
    _head_bytes = 0
    _head_timer: asyncio.TimerHandle | None = None
    """Set while a head is awaited."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._expect_head()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._head_timer and not self.transport.is_closing():
            self._head_bytes += len(data)
            if self._head_bytes > _MAX_HEAD_BYTES:
                self.send_400_response(f"The headers are larger than {_MAX_HEAD_BYTES >> 10} kB.")

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._expect_head()

    def on_headers_complete(self) -> None:
        self._stop_timer()
        super().on_headers_complete()

    def shutdown(self) -> None:
        super().shutdown()
        self.loop.call_later(_GOODBYE_SECONDS, self._see_off, self.transport.is_closing())

    def _see_off(self, was_closing: bool) -> None:
        """TLS would wait for the peer's own goodbye, which an idle client never sends."""
        if was_closing and not self.flow.write_paused:
            self.transport.abort()
        else:
            self.loop.call_later(_GOODBYE_SECONDS, self._see_off, self.transport.is_closing())

    def _expect_head(self) -> None:
        self._head_timer = self._head_timer or self.loop.call_later(
            _HEAD_SECONDS, self.transport.close
        )

    def _stop_timer(self) -> None:
        if self._head_timer:
            self._head_timer.cancel()
        self._head_timer, self._head_bytes = None, 0
