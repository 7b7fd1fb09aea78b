"""Records, for people to read."""

import json
import shlex
import textwrap
from typing import Any

from ..text import clip, printable

Record = dict[str, Any]

COLUMNS = ("seq", "time", "key", "address", "task", "event", "outcome", "detail")

_COMMON = {"seq", "v", "time", "event", "actor", "salt", "task_id", "session_id", "call_id"}
_DETAIL_LENGTH = 100


def row(record: Record) -> Record:
    return {
        "seq": str(record["seq"]),
        "time": f"{record['time'][:19]}Z",
        "key": record["actor"]["key"],
        "address": record["actor"]["address"],
        "task": record.get("task_id"),
        "event": record["event"],
        "outcome": record.get("decision") or record.get("status"),
        "detail": clip(_detail(record), _DETAIL_LENGTH),
    }


def print_step(record: Record) -> None:
    """One record of a timeline, with all that it names."""
    outcome = record.get("decision") or record.get("status") or ""
    print(
        printable(
            f"{record['time'][:23]}Z  #{record['seq']}  {record['event']}  {outcome}".rstrip()
        )
    )
    if record["event"] == "task.started":
        _block("by", _pairs(record["actor"]))
        _block("session", record["session_id"])
        _block("input", record.get("input"))
    if record["event"] == "call.decided":
        _block("tool", record["tool"])
        for name, value in record["arguments"].items():
            _block(name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
        _block("shortened", record.get("arguments_truncated") and "the whole is no longer stored")
        _block("rules", ", ".join(record["rules"]))
    elif record["event"] == "call.finished":
        _block("exit code", record.get("exit_code") and str(record["exit_code"]))
        for stream in ("stdout", "stderr"):
            _block(stream, record.get(stream, {}).get("text"))
        diffs = "".join(diff["diff"] for diff in record.get("diffs", ()))
        _block("changes", diffs or _changed(record))
        _block("unavailable", record.get("unavailable"))
    else:
        _block("fields", _pairs(_own_fields(record, "input", "status")))
    _block("reason", record.get("reason"))


def _block(name: str, text: str | None) -> None:
    """Each line of it is indented, so that none can pass for a record."""
    if text:
        text = printable(text.removesuffix("\n"), keep="\n\t")
        body = (
            "\n" + textwrap.indent(text, "    | ", lambda _: True) if "\n" in text else f" {text}"
        )
        print(f"  {printable(name)}:{body}")


def _detail(record: Record) -> str:
    if record["event"] == "call.decided":
        values = list(record["arguments"].values())
        argv = record["arguments"].get("argv")
        text = shlex.join(map(str, argv)) if isinstance(argv, list) else " ".join(map(str, values))
        return f"{record['tool']}: {text}"
    if record["event"] == "call.finished":
        return record.get("reason") or _changed(record)
    return _pairs(_own_fields(record, "status", "sandbox", "workspace"))


def _changed(record: Record) -> str:
    return ", ".join(f"{change['change']} {change['path']}" for change in record.get("changes", ()))


def _own_fields(record: Record, *also_not: str) -> Record:
    hidden = {*_COMMON, *also_not}
    return {n: v for n, v in record.items() if v and n not in hidden and not n.endswith("_sha256")}


def _pairs(fields: Record) -> str:
    return " ".join(
        f"{name}={value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in fields.items()
    )
