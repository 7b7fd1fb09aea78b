"""A task's events, and the parsing of server-sent ones."""

import json
from base64 import b64decode
from collections.abc import Iterator
from dataclasses import dataclass

from .errors import Json


@dataclass(frozen=True, slots=True)
class Event:
    id: int
    type: str
    data: Json

    @property
    def content(self) -> str:
        """The text of an answer, a token, a thought, a piece of output or a call's result."""
        return next((self.data[n] for n in ("content", "text", "result") if n in self.data), "")

    @property
    def tool_name(self) -> str | None:
        return self.data.get("name")

    @property
    def arguments(self) -> Json | None:
        return self.data.get("arguments")

    @property
    def output(self) -> bytes:
        """The exact bytes of a `tool_output`."""
        data = self.data
        return b64decode(data["base64"]) if "base64" in data else str(data["text"]).encode()


class EventParser:
    def __init__(self) -> None:
        self._unparsed = bytearray()

    def feed(self, chunk: bytes) -> Iterator[Event]:
        unparsed, searched = self._unparsed, max(len(self._unparsed) - 1, 0)
        unparsed += chunk
        while (end := unparsed.find(b"\n\n", searched)) >= 0:
            fields = dict(line.partition(b": ")[::2] for line in bytes(unparsed[:end]).split(b"\n"))
            del unparsed[: end + 2]
            searched = 0
            if b"event" in fields:
                kind, data = fields[b"event"].decode(), json.loads(fields[b"data"])
                yield Event(int(fields[b"id"]), kind, data)
