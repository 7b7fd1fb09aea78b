"""How a record becomes a line."""

import json
import os
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypedDict

FORMAT_VERSION = 1

Record = dict[str, Any]


class Entry(NamedTuple):
    """A record's line, and its place in the log."""

    seq: int
    line: bytes

    def parse(self) -> Record:
        record: Record = json.loads(self.line)
        return record


class Actor(TypedDict):
    key: str | None
    credential: str | None
    address: str | None


GATEWAY = Actor(key=None, credential=None, address=None)
"""The actor of what the gateway does on its own account."""

# JSON leaves these bare, yet they can drive a terminal, break a line or reorder what is shown.
_UNSAFE = re.compile("[\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode


def encode(seq: int, event: str, actor: Actor, fields: Mapping[str, object]) -> bytes:
    time = datetime.now(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
    record = {"seq": seq, "v": FORMAT_VERSION, "time": time, "event": event, "actor": actor}
    # A proof shows the hashes of a record's neighbours. The salt keeps them from being guessed.
    text = _to_json({**record, **fields, "salt": os.urandom(16).hex()})
    if not text.isascii() or "\x7f" in text:
        text = _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
    return text.encode()


def prefix(seq: int) -> bytes:
    """How the line of record `seq` begins."""
    return b'{"seq":%d,' % seq
