"""The one task service. Every interface is a thin adapter over it."""

import asyncio
import json
import secrets
import sqlite3
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import structlog

from ..clock import timestamp
from ..errors import GatewayError
from ..faults import translate
from ..identity import Caller
from ..parsing import validate
from ..services import Services
from ..store.contents import Contents
from ..store.tasks import TaskRow
from ..workspaces.sessions import Sessions
from .events import Event
from .feed import Feed
from .fold import fold
from .lifecycle import Run, describe_start
from .plan import make_plan
from .screening import screen_task
from .spec import TaskSpec
from .task import Task

_log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Submission:
    task_id: str
    feed: Feed
    listens_until: asyncio.Event | None = None
    """Set if its idempotency key named an earlier task, which this only listens to."""
    abandon: Callable[[], None] = lambda: None
    """To be called when the caller has gone."""

    def events(self) -> AsyncIterator[list[Event]]:
        until = self.listens_until
        return self.feed.replay(until=until) if until else self.feed.live()


class TaskService:
    def __init__(self, services: Services, sessions: Sessions) -> None:
        self._services = services
        self._sessions = sessions
        self._runs: dict[str, Run] = {}
        self.closing = asyncio.Event()

    @property
    def under_way(self) -> int:
        return len(self._runs)

    @property
    def oldest_start(self) -> float:
        """When the oldest task under way began. What it has stored is still in use."""
        return min((run.task.began for run in self._runs.values()), default=float("inf"))

    async def submit(
        self,
        caller: Caller,
        body: object,
        body_bytes: int,
        is_live: bool = False,
        idempotency_key: str | None = None,
    ) -> Submission:
        """`body` is the task's JSON as the caller sent it."""
        services, settings = self._services, self._services.settings.current
        caller.require("submitter")
        await services.log.require()
        await screen_task(services, caller, body, idempotency_key)
        spec = validate(TaskSpec, body)
        self._check_open_to(caller)
        body_digest = _digest(spec) if idempotency_key else None
        if idempotency_key and (
            row := services.tasks.by_idempotency_key(caller.key, idempotency_key)
        ):
            if row.body_digest != body_digest:
                message = "this Idempotency-Key was used with another body; take a new one"
                raise GatewayError("invalid_request", message)
            return Submission(row.id, self.feed(row), services.endings.event(caller))
        plan = make_plan(spec, settings, services.rules)
        if spec.input:
            services.models.require()
        Contents(services.database, caller.key).check_room(settings.limits.storage_mb_per_key)

        row = TaskRow(
            id=f"task_{secrets.token_hex(12)}",
            key=caller.key,
            session_id=spec.session_id,
            labels=spec.labels,
            artifacts=spec.artifacts,
            idempotency_key=idempotency_key,
            body_digest=body_digest,
            created=timestamp(),
            open_seq=services.log.size,
        )
        return self._start(Task(services, caller, spec, plan, row, Feed(is_live)), body_bytes)

    def get(self, caller: Caller, task_id: str) -> TaskRow:
        caller.require("submitter", "auditor")
        row = self._services.tasks.get(task_id)
        if not row or not (row.key == caller.key or "auditor" in caller.roles):
            raise GatewayError("not_found", "this key has no such task")
        return row

    def report(self, caller: Caller, task_id: str) -> dict[str, Any]:
        """The task, with as much of its result as there is."""
        row = self.get(caller, task_id)
        return describe_task(row) | fold(self.feed(row).history)

    def newest(
        self, caller: Caller, limit: int, before: str | None, **equal: str | None
    ) -> list[TaskRow]:
        caller.require("submitter", "auditor")
        key = None if "auditor" in caller.roles else caller.key
        return self._services.tasks.newest(limit, before, key=key, **equal)

    def feed(self, row: TaskRow) -> Feed:
        run = self._runs.get(row.id)
        return run.task.feed if run else Feed.of(row.id, self._services.tasks.events(row.id))

    async def cancel(self, caller: Caller, task_id: str) -> str:
        """Returns the status that the task ended with."""
        caller.require("submitter", "admin")
        row = self._services.tasks.get(task_id)
        if not row or not (row.key == caller.key or "admin" in caller.roles):
            raise GatewayError("not_found", "this key has no such task")
        if not (run := self._runs.get(task_id)):
            return row.status
        if not run.task.cancellation:
            self._services.log.append("task.cancel_requested", caller.actor, {"task_id": task_id})
            run.cancel(GatewayError("cancelled", f"the key {caller.key} cancelled the task"))
        await run.task.feed.ended.wait()
        return run.status

    def cancel_where(self, why_ended: Callable[[Caller], str | None]) -> None:
        for run in self._runs.values():
            if reason := why_ended(run.task.caller):
                run.cancel(GatewayError("unauthenticated", reason))

    async def close(self, grace_seconds: float) -> None:
        self.closing.set()
        if futures := [run.future for run in self._runs.values()]:
            await asyncio.wait(futures, timeout=grace_seconds)
            for run in self._runs.values():
                run.cancel(GatewayError("interrupted", "the gateway was stopped"))
            await asyncio.wait(futures)

    def _check_open_to(self, caller: Caller) -> None:
        if self.closing.is_set():
            raise GatewayError("interrupted", "the gateway is stopping; try again shortly")
        self._services.endings.check(caller)

    def _add_row(self, run: Run) -> None:
        try:
            self._services.tasks.add(run.task.row)
        except sqlite3.Error as error:
            run.cancel(translate(error))

    def _start(self, task: Task, body_bytes: int) -> Submission:
        key, queue, weight = task.caller.key, self._services.queue, 1 + (body_bytes >> 20)
        queue.admit(key, weight)
        try:
            fields = describe_start(task)
            if task.row.idempotency_key:  # a repeat must find it from this moment on
                self._services.tasks.add(task.row)
        except BaseException:
            queue.dismiss(key, weight)
            raise
        run = self._runs[task.id] = Run(task, self._sessions.hold(key, task.spec.session_id))
        # Appended before the run's first step, and committed together with what that appends.
        task.record("task.started", **fields)
        if not task.row.idempotency_key:  # while that commit waits for the disk
            asyncio.get_running_loop().call_soon(self._add_row, run)

        def forget(_: object) -> None:
            del self._runs[task.id]
            queue.dismiss(key, weight)
            _log.info("task ended", task_id=task.id, key=key, status=run.status, calls=task.calls)

        def abandon() -> None:
            task.feed.drop_listener()
            if not task.spec.detach and not task.feed.ended.is_set():
                run.cancel(GatewayError("cancelled", "the caller disconnected"))

        run.future.add_done_callback(forget)
        return Submission(task.id, task.feed, abandon=abandon)


def describe_task(row: TaskRow) -> dict[str, Any]:
    names = ("key", "session_id", "status", "labels", "created", "finished")
    return {"task_id": row.id} | {name: getattr(row, name) for name in names}


def _digest(spec: TaskSpec) -> str:
    body = spec.model_dump(exclude_defaults=True)
    return sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()
