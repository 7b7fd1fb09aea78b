"""One running task, and the order in which what it does becomes durable and known."""

import asyncio
import sqlite3
import time
from contextlib import suppress
from typing import Any

from fumehood_audit import Entry
from fumehood_sandbox import Workspace

from ..errors import GatewayError
from ..identity import Caller
from ..models import Message
from ..services import Services
from ..store import manifests
from ..store.contents import EMPTY, Contents
from ..store.tasks import TaskRow
from .deadline import Deadline
from .events import Event, Usage
from .feed import Feed
from .lease import Lease
from .plan import Plan
from .spec import TaskSpec

_STORE_AFTER_SECONDS = 0.25  # a short task's events are then stored in one write, at its end


class Task:
    """The order is: stored content, the records, the session's new state, and then the caller."""

    def __init__(
        self,
        services: Services,
        caller: Caller,
        spec: TaskSpec,
        plan: Plan,
        row: TaskRow,
        feed: Feed,
    ) -> None:
        self.id = row.id
        self.began = time.time()
        self.services = services
        self.caller = caller
        self.spec = spec
        self.plan = plan
        self.row = row
        self.feed = feed
        self.contents = Contents(services.database, caller.key)
        self.deadline = Deadline(plan.timeouts.total_ms)
        self.owner = (caller.key, spec.session_id or f"/{row.id}")  # no session's id has a slash
        self.lease = Lease(
            services.queue, services.pool, services.standby, self.owner, self.deadline
        )
        self.workspace = Workspace()
        self.workspace_digest = EMPTY
        self.usage: Usage = {}
        self.calls = 0
        self.output_bytes = 0
        self.cancellation: GatewayError | None = None
        self.last_record: Entry | None = None
        self._held: list[tuple[str, Any]] = []
        self._stored_events = 0
        self._unsaved_messages: list[Message] = []
        self._is_session_saved = True

    def record(self, event: str, **fields: object) -> None:
        """Durable after the next `commit`."""
        ids = {"task_id": self.id, "session_id": self.spec.session_id}
        self.last_record = self.services.log.append(event, self.caller.actor, ids | fields)
        for observe in self.services.observers:
            observe(event, fields)

    def hold(self, kind: str, data: Any) -> None:
        """An event that the caller gets after the next `commit`."""
        self._held.append((kind, data))

    def tell(self, kind: str, data: Any) -> None:
        """An event that needs no record, or whose record is durable."""
        self.feed.publish(self.feed.number(kind, data))

    def adopt(
        self, workspace: Workspace, stored_as: str | None = None, is_saved: bool = False
    ) -> None:
        if stored_as:
            manifests.keep(self.contents, stored_as)
        self.workspace_digest = stored_as or manifests.save(
            self.contents, workspace, self.workspace
        )
        self.workspace = workspace
        self._is_session_saved = is_saved

    def expect_call(self) -> None:
        """Have a container seeded meanwhile, as a model thinks or a session's caller does."""
        if not self.lease.has_container:
            prepare = self.services.standby.prepare
            prepare(
                self.owner, self.plan.profile, self.workspace, self.workspace_digest, self.contents
            )

    def remember(self, message: Message) -> None:
        self._unsaved_messages.append(message)
        self._is_session_saved = False

    async def commit(self) -> None:
        await self.services.log.commit(self.last_record)
        if self.spec.session_id and not self._is_session_saved:
            messages, self._unsaved_messages = self._unsaved_messages, []
            save = self.services.sessions.save
            await save(self.caller.key, self.spec.session_id, self.workspace_digest, messages)
            self._is_session_saved = True
        held, self._held = self._held, []
        for kind, data in held:
            self.tell(kind, data)
        asyncio.get_running_loop().call_later(_STORE_AFTER_SECONDS, self._store_events)

    async def settle(self) -> None:
        """Commit the last call's result, before waiting for anything else."""
        if self._held:
            await self.commit()

    def take_unstored_events(self) -> list[Event]:
        events = self.feed.history[self._stored_events :]
        self._stored_events = len(self.feed.history)
        return events

    def _store_events(self) -> None:
        if self.feed.ended.is_set():
            return
        with suppress(sqlite3.OperationalError):  # they are tried again with the next ones
            self.services.tasks.add_events(self.row, self.feed.history[self._stored_events :])
            self._stored_events = len(self.feed.history)
