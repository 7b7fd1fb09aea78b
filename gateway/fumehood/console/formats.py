"""Numbers, times and records, for people to read. Every time is in UTC."""

import json
import shlex
import time
from datetime import UTC, datetime
from typing import Any

from fumehood_audit import Record

from ..text import clip

_SUMMARY_LENGTH = 200
_COMMON = {"seq", "v", "time", "event", "actor", "salt", "task_id", "session_id", "call_id"}
_TOLD_ELSEWHERE = {"status", "decision", "sandbox", "workspace", "settings", "digest", "policy"}


def seconds_of(moment: str | None) -> float:
    """Of RFC 3339. What has not ended yet lasts until now."""
    return datetime.fromisoformat(moment).timestamp() if moment else time.time()


def clock(moment: str) -> str:
    then, now = datetime.fromisoformat(moment), datetime.now(UTC)
    if then.date() == now.date():
        return f"{then:%H:%M:%S}"
    return f"{then:%b} {then.day} {then:%H:%M:%S}" if then.year == now.year else moment[:10]


def ago(moment: str) -> str:
    seconds = time.time() - seconds_of(moment)
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if abs(seconds) >= length:
            amount = f"{int(abs(seconds) / length)} {unit}"
            return f"{amount} ago" if seconds > 0 else f"in {amount}"
    return "just now" if seconds >= 0 else f"in {-seconds:.0f} s"


def duration(ms: float | None) -> str:
    if ms is None:
        return "—"
    if ms < 999.5:
        return f"{ms:.1f} ms" if 0 < ms < 9.95 else f"{ms:.0f} ms"
    if ms < 59_950:
        return f"{ms / 1000:.1f} s"
    minutes, seconds = divmod(round(ms / 1000), 60)
    return f"{minutes}m {seconds:02}s" if minutes < 60 else f"{minutes // 60}h {minutes % 60:02}m"


def number(value: float) -> str:
    return f"{value:,.0f}"


def compact(value: float) -> str:
    for suffix, length in (("B", 1e9), ("M", 1e6), ("k", 1e3)):
        if value >= length * 0.9995:
            return f"{value / length:.3g}{suffix}"
    return f"{value:.3g}"


def size(count: int) -> str:
    for unit, power in (("TB", 40), ("GB", 30), ("MB", 20), ("kB", 10)):
        if count >> power:
            return f"{count / (1 << power):.1f}".removesuffix(".0") + f" {unit}"
    return f"{count} B"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def as_text(value: Any, indent: int | None = 2) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=indent)


def gist(text: str) -> str:
    return clip(text.strip(), _SUMMARY_LENGTH).replace("\n", " ↵ ")


def arguments_gist(arguments: dict[str, Any]) -> str:
    if isinstance(argv := arguments.get("argv"), list):
        return gist(shlex.join(map(str, argv)))
    for name in ("command", "code", "path", "url"):
        if isinstance(arguments.get(name), str):
            return gist(arguments[name])
    return _pairs(arguments)


def summary(record: Record) -> str:
    match record:
        case {"event": "call.decided", "tool": tool, "arguments": arguments}:
            return f"{tool}  {arguments_gist(arguments)}"
        case {"event": "call.finished", "tool": tool}:
            changes = record.get("changes_total") and counted(record["changes_total"], "change")
            parts = duration(record.get("duration_ms")), changes, record.get("reason")
            return gist(f"{tool}  {' · '.join(filter(None, parts))}")
        case {"event": "request.decided", "method": str(method), "host": str(host)}:
            return gist(f"{method} {host}{record.get('url_path', '')}")
        case {"event": "request.finished", "host": host}:
            return gist(f"{host}  {record.get('http_status') or record['reason']}")
        case {"event": "task.finished", "calls": calls}:
            parts = counted(calls, "call"), duration(record.get("duration_ms")), record["error"]
            return " · ".join(filter(None, parts))
        case {"event": "task.started", "input": text}:
            return gist(text)
    own = {n: v for n, v in record.items() if v and n not in _COMMON and n not in _TOLD_ELSEWHERE}
    return _pairs({name: value for name, value in own.items() if not name.endswith("_sha256")})


def _pairs(fields: dict[str, Any]) -> str:
    return gist("  ".join(f"{name}={as_text(value, None)}" for name, value in fields.items()))
