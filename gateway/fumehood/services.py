from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from fumehood_audit import Log
from fumehood_sandbox import Pool
from fumehood_secrets import Vault

from .approvals.desk import Desk
from .egress.dialer import Dialer
from .identity import Endings, Keys
from .models import Models
from .rules import Rules
from .screening import Screen
from .settings import SettingsFile
from .store.database import Database
from .store.sessions import SessionTable
from .store.tasks import TaskTable
from .tasks.queue import Queue
from .tasks.standby import Standby


@dataclass(frozen=True)
class Services:
    """The parts that every task shares."""

    settings: SettingsFile
    keys: Keys
    endings: Endings
    rules: Rules
    log: Log
    database: Database
    tasks: TaskTable
    sessions: SessionTable
    queue: Queue
    pool: Pool
    standby: Standby
    models: Models
    vault: Vault
    screen: Screen
    dialer: Dialer
    approvals: Desk
    observers: list[Callable[[str, Mapping[str, Any]], None]] = field(default_factory=list)
    """Each is shown the event and the fields of every record of a task."""
