"""Closes, at start, what a crash left open. Nothing is ever run again."""

from collections.abc import Iterable

from fumehood_audit import Record

from ..services import Services

_CAUSE = "the gateway stopped without warning"


async def close_interrupted_tasks(services: Services) -> None:
    log, rows = services.log, services.tasks.unsettled()
    start = min([services.tasks.known_seq(), *(row.open_seq or 0 for row in rows)])
    for record in reversed(_left_open(log.read(start))):
        fields = {name: record[name] for name in ("task_id", "session_id")} | {"status": "error"}
        if record["event"] == "task.started":
            log.append("task.finished", record["actor"], fields | {"error": "interrupted"})
        else:
            fields |= {name: record[name] for name in ("call_id", "tool")}
            fields["reason"] = f"{_CAUSE}; its outcome is unknown"
            log.append("call.finished", record["actor"], fields)
    await log.commit()

    for row in rows:
        if row.status == "running":
            services.tasks.finish(row, [], "error", workspace=None, is_on_record=True)
        else:
            services.tasks.settle(row)
    services.tasks.note_known_seq(log.size)


def _left_open(records: Iterable[Record]) -> list[Record]:
    """The starts of tasks, and the allowed calls, that no later record finishes."""
    still_open: dict[tuple[str, str | None], Record] = {}
    for record in records:
        if "task_id" in record:
            subject = record["task_id"], record.get("call_id")
            if record["event"] in ("task.finished", "call.finished"):
                still_open.pop(subject, None)
            elif record["event"] == "task.started" or (
                record["event"] == "call.decided" and record["decision"] == "allow"
            ):
                still_open[subject] = record
    return list(still_open.values())
