"""The console's pages, over a month's log of a million records and 100,000 tasks."""

import random
import re
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from unittest import mock

import httpx2
import uvloop

from fumehood.clock import timestamp
from fumehood.store.database import Database
from fumehood.store.tasks import TaskTable
from fumehood_audit import Actor, records
from tests.harness.gateway import Gateway, Json, shell

from . import timing
from .audit import open_log, own_fields
from .client import new_gateway

_TASKS = 100_000
_CALLS_PER_TASK = 4  # with its start and its end, ten records
_DAYS = 29
_EDIT = "mkdir -p src; seq 300 > src/a.py; seq 2000"


def pages_at_a_million(tasks: int = _TASKS) -> Iterator[str]:
    with new_gateway() as gateway:
        real = gateway.run(shell(*[_EDIT] * 20, session_id="real"))["task_id"]
        for number in range(10):
            gateway.new_key(f"key{number}", "submitter")
        gateway.stop()
        size = uvloop.run(fill(gateway, real, tasks))
        gateway.start()
        pages = {
            "overview, an hour": "",
            "overview, 30 days": "?span=30d",
            "tasks": "/tasks",
            "tasks of one key": "/tasks?key=key7&status=failed",
            "tasks, none of which match": "/tasks?status=cancelled&until=20d",
            "a task of 20 calls, with output and a diff": f"/tasks/{real}?step=1",
            "its workspace": f"/tasks/{real}?step=20&path=/src",
            "a session, ten tasks": "/sessions/key7/session7",
            "audit": "/audit",
            "audit, by key and decision": "/audit?key=key7&decision=deny",
            "audit, a rare word": "/audit?words=case4242",
            "a record, with its proof": f"/audit/{size // 3}",
            "approvals": "/approvals",
            "policy": "/policy",
            "settings": "/settings/all",
            "playground": f"/playground?task={real}",
        }
        with httpx2.Client(base_url=gateway.url, trust_env=False, timeout=600) as browser:
            code = gateway.owner.request("POST", "/v1/console/links")["path"].partition("#")[2]
            browser.headers["Origin"] = gateway.url
            browser.post("/console/sign-in", data={"code": code})

            def get(path: str) -> str:
                return browser.get(f"/console{path}").raise_for_status().text

            while "being indexed" in (overview := get("")) or "log is intact" not in overview:
                time.sleep(1)
            yield f"| {size:,} records, {tasks:,} tasks | median | slowest of 11 |\n|---|--:|--:|"
            for name, path in pages.items():
                samples = timing.spaced(partial(get, path), 11, 0.1)
                yield f"| {name} | {timing.median(samples):.0f} ms | {max(samples):.0f} ms |"
            draft = {"text": "permit (principal, action, resource);", "newest": "10000"}
            draft["form_token"] = re.findall(r'form_token" value="([^"]+)', get("/policy"))[0]
            ms = timing.once(
                lambda: browser.post("/console/policy/review", data=draft).raise_for_status()
            )
            yield f"| replaying 10,000 decisions under a draft policy, once | {ms:,.0f} ms | |"


async def fill(gateway: Gateway, real: str, tasks: int, days: float = _DAYS) -> int:
    """Copies of a real task's records and row, with other times, keys, words and outcomes."""
    samples = {record["event"]: own_fields(record) for record in gateway.records(task_id=real)}
    log, chance = open_log(gateway), random.Random(1)  # noqa: S311
    first, span = datetime.now(UTC) - timedelta(days), timedelta(days)
    with (
        closing(Database(gateway.data / "store")) as database,
        mock.patch.object(records, "datetime") as clock,
    ):
        table = TaskTable(database)
        row = table.get(real)
        assert row  # noqa: S101
        for number, share in enumerate(sorted(chance.random() for _ in range(tasks))):
            clock.now = lambda _, now=first + span * share: now
            n, began = chance.getrandbits(96), (first + span * share).timestamp()
            key, status = f"key{n % 10}", "failed" if n % 13 == 0 else "completed"
            ids = {"task_id": f"task_{n:024x}", "session_id": f"session{n % 1000}"}
            actor = Actor(key=key, credential=f"fh_{n % 10:016x}", address="192.0.2.1")
            for event, fields in _records_of_a_task(chance, status):
                log.append(event, actor, samples[event] | ids | fields)
            times = {"created": timestamp(began), "finished": timestamp(began + chance.random())}
            copy = replace(row, id=ids["task_id"], key=key, session_id=ids["session_id"])
            table.add(replace(copy, status=status, open_seq=log.size, **times))  # type: ignore[arg-type]
            table.settle(copy)
            if number % 500 == 0:
                await log.commit()
        await log.close()
        table.note_known_seq(log.size)
    return log.size


def _records_of_a_task(chance: random.Random, status: str) -> Iterator[tuple[str, Json]]:
    yield "task.started", {}
    for call in range(_CALLS_PER_TASK):
        n, name = chance.getrandbits(32), {"call_id": f"call_{call}"}
        command = f"pytest -q tests/test_{n % 997}.py -k case{n % 99991}"
        decision = "deny" if n % 53 == 0 else "allow"
        yield "call.decided", name | {"arguments": {"command": command}, "decision": decision}
        yield "call.finished", name | {"duration_ms": round(chance.lognormvariate(4, 1), 1)}
    yield "task.finished", {"status": status, "calls": _CALLS_PER_TASK}
