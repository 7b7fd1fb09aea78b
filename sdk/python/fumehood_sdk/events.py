"""Server-sent events, parsed."""

import json
from base64 import b64decode
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from .errors import FumehoodError


@dataclass(frozen=True, slots=True)
class Event:
    id: int
    type: str
    data: dict[str, Any]

    @property
    def output(self) -> bytes:
        """The exact bytes of a `tool_output`."""
        data = self.data
        return b64decode(data["base64"]) if "base64" in data else str(data["text"]).encode()


def parse(chunks: Iterable[bytes]) -> Iterator[Event]:
    """Raises if the stream is cut before its `final` or `error`."""
    unparsed, last = bytearray(), ""
    for chunk in chunks:
        searched = max(len(unparsed) - 1, 0)
        unparsed += chunk
        while (end := unparsed.find(b"\n\n", searched)) >= 0:
            fields = dict(line.partition(b": ")[::2] for line in bytes(unparsed[:end]).split(b"\n"))
            del unparsed[: end + 2]
            searched = 0
            if b"event" in fields:
                last = fields[b"event"].decode()
                yield Event(int(fields[b"id"]), last, json.loads(fields[b"data"]))
    if last not in ("final", "error"):
        raise FumehoodError("connection", "the stream ended before the task did")
