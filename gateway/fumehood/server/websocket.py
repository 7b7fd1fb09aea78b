"""What uvicorn's WebSocket lacks: a bound on what a peer that never reads can make it hold."""

import asyncio

from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

_GOODBYE_SECONDS = 1
_FLUSH_SECONDS = 20


class BoundedWebSocket(WebSocketsSansIOProtocol):
    def shutdown(self) -> None:
        """An open connection closes itself, once its tasks have ended."""
        if self.close_sent or not self.handshake_complete:
            super().shutdown()

    def handle_ping(self) -> None:
        if self.writable.is_set():
            super().handle_ping()
        else:
            self.conn.data_to_send()  # the pong is dropped

    def keepalive_timeout(self) -> None:
        super().keepalive_timeout()
        self.transport.abort()  # closing would wait for it to read

    def on_task_complete(self, task: asyncio.Task[None]) -> None:
        super().on_task_complete(task)
        if not self.disconnected:
            patience = _GOODBYE_SECONDS if self.writable.is_set() else _FLUSH_SECONDS
            self.loop.call_later(patience, self.transport.abort)
