"""A loopback server that streams the replies it is given, as a model's server would."""

import json
import select
import threading
from collections import deque
from typing import Any

from .loopback import LoopbackServer, QuietHandler

Json = dict[str, Any]
Reply = list[Json | float] | tuple[int, Json]
"""Chunks, with seconds to pause between them; or an HTTP error."""


def delta(finish: str | None = None, **fields: Any) -> Json:
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


def piece(name: str | None = None, arguments: Any = None, **fields: Any) -> Json:
    return delta(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


def answer(text: str) -> Reply:
    return [delta(content=text), delta("stop")]


def call(name: str, **arguments: Any) -> Reply:
    return [piece(name, json.dumps(arguments), index=0, id="id-0"), delta("tool_calls")]


class ModelServer(LoopbackServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies: deque[Reply] = deque()
        self.requests: list[Json] = []
        self.headers: list[dict[str, str]] = []
        self.hung_up = threading.Event()

    def play(self, *replies: Reply) -> None:
        self.replies, self.requests, self.headers = deque(replies), [], []
        self.hung_up.clear()

    def reply_to(self, request: Json) -> Reply:
        return self.replies.popleft()


class _Handler(QuietHandler):
    server: ModelServer

    def do_POST(self) -> None:  # noqa: N802
        request = json.loads(self.read_body())
        self.server.requests.append(request)
        self.server.headers.append({name.lower(): value for name, value in self.headers.items()})
        reply = self.server.reply_to(request)
        status = 200 if isinstance(reply, list) else reply[0]
        self.send_response(status)
        self.send_header(
            "Content-Type", "text/event-stream" if status == 200 else "application/json"
        )
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        if isinstance(reply, tuple):
            self._write(json.dumps(reply[1]))
        elif not self._stream(reply):
            self.close_connection = True
            self.server.hung_up.set()
            return
        self._write("")

    def _stream(self, reply: list[Json | float]) -> bool:
        for item in reply:
            if isinstance(item, dict):
                event = f"event: {item['type']}\n" if "type" in item else ""
                self._write(f"{event}data: {json.dumps(item)}\n\n")
            elif select.select([self.connection], [], [], item)[0]:
                return False
        if self.path.endswith("completions"):
            self._write("data: [DONE]\n\n")
        return True

    def _write(self, text: str) -> None:
        self.wfile.write(b"%x\r\n%b\r\n" % (len(text.encode()), text.encode()))
