"""Puts the parts together, and takes them apart in the reverse order."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import cached_property, partial
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

import structlog
from typing_extensions import TypedDict

from fumehood_audit import GATEWAY, LogUnavailableError
from fumehood_sandbox import Launcher, Pool, Progress
from fumehood_secrets import KeySources

from . import __version__
from .admin import ConfigurationAdmin, KeyAdmin, Ledger, PolicyAdmin, SecretAdmin
from .approvals.desk import Desk
from .approvals.webhook import Webhook
from .audit.auditor import Auditor
from .audit.destinations import to_collector, to_syslog
from .audit.forwarder import Forwarder
from .audit.policy_review import PolicyReview
from .audit.reader import Reader
from .backup.create import create_backup
from .datadir import DataDir, config_directory
from .egress.dialer import Dialer
from .engines import make_engine
from .faults import translate
from .identity import Caller, Endings, Keys
from .identity.authenticator import Authenticator
from .identity.failures import Failures
from .models import Models
from .rules import Rules
from .screening import Screen
from .services import Services
from .settings import SettingsFile
from .settings.recorded import recorded_settings
from .storage import Say, open_log, open_vault
from .store.contents import Contents
from .store.database import Database
from .store.retention import collect_garbage
from .store.sessions import SessionTable
from .store.signatures import SignatureTable
from .store.tasks import TaskTable
from .tasks.plan import profile_for
from .tasks.queue import Queue
from .tasks.recovery import close_interrupted_tasks
from .tasks.service import TaskService
from .tasks.spec import SandboxSpec
from .tasks.standby import Standby
from .workspaces.sessions import Sessions
from .workspaces.transfers import Transfers

if TYPE_CHECKING:
    from .metrics import Metrics

_API_VERSIONS = [1]
_COLLECT_EVERY_SECONDS = 3600
_OWN_CONTENT = "-"  # no key has this name

_log = structlog.get_logger()


class ServerInfo(TypedDict):
    version: str
    api_versions: list[int]
    request_mb: int
    default_tools: list[str]


class Gateway:
    """All that an interface may use."""

    def __init__(self, datadir: DataDir, services: Services, sources: KeySources) -> None:
        ledger, vault = Ledger(services.log, services.screen), services.vault
        self.url: str | None = None
        """Where a browser finds it. One that a local command started has no port."""
        self.datadir = datadir
        self.services = services
        self.failures = Failures(services.log)
        self.authenticator = Authenticator(
            services.keys, self.failures, SignatureTable(services.database)
        )
        self.sessions = Sessions(services)
        self.transfers = Transfers(services)
        self.tasks = TaskService(services, self.sessions)
        self.keys = KeyAdmin(services.keys, ledger, self._follow_key)
        self.secrets = SecretAdmin(vault, sources, ledger)
        self.reader = reader = Reader(services.log, services.database, datadir.index)
        self.auditor = Auditor(services.log, reader, services.screen)
        self.policy_review = PolicyReview(services, reader)
        self.back_up = partial(create_backup, services, datadir)
        forwarder = partial(Forwarder, services.log, reader, services.settings, datadir.cursors)
        self.forwarders = [
            forwarder(lambda audit: audit.syslog_url, to_syslog),
            forwarder(lambda audit: audit.collector_url, partial(to_collector, vault)),
        ]
        self._settings_changed = asyncio.Event()
        self.configuration = ConfigurationAdmin(services, datadir, ledger, self._follow_settings)
        self.policy = PolicyAdmin(services, datadir, ledger)

    @cached_property
    def metrics(self) -> "Metrics":
        """Counting begins when this is first used."""
        from .metrics import Metrics

        return Metrics(self.services, self.tasks)

    def info(self) -> ServerInfo:
        settings = self.services.settings.current
        return ServerInfo(
            version=__version__,
            api_versions=_API_VERSIONS,
            request_mb=settings.limits.request_mb,
            default_tools=settings.tasks.default_tools,
        )

    async def warm_up(self, progress: Progress) -> None:
        """Raises unless the engine can give a container that meets the profile."""
        settings = self.services.settings.current
        profile = profile_for(SandboxSpec(), settings)
        await self.services.pool.keep_ready(profile, settings.sandbox.pool_min, progress)

    async def problems(self) -> list[str]:
        """Why a call would not run right now."""
        with suppress(LogUnavailableError):
            await self.services.log.require()
        services = self.services
        failures = (services.log.failure, services.database.failure, services.pool.failure)
        return [*services.rules.current().problems, *filter(None, failures)]

    def end_work_of_ended_credentials(self) -> None:
        self.tasks.cancel_where(self.services.endings.reason)
        self.services.approvals.withdraw_where(self.services.endings.reason)

    def _follow_key(self, name: str) -> None:
        self.services.endings.note_change()
        key = self.services.keys.get(name)
        if key.revoked or all(old.has_expired for old in key.credentials[:-1]):
            self.authenticator.revoked.pop(name, asyncio.Event()).set()

    def _follow_settings(self) -> None:
        self._settings_changed.set()
        self.services.pool.prefer(profile_for(SandboxSpec(), self.services.settings.current))

    def forwarding(self, caller: Caller) -> list[dict[str, object]]:
        may_see = not caller.roles.isdisjoint({"admin", "auditor"})
        return [status for each in self.forwarders if may_see and (status := each.status())]

    async def collect_garbage_forever(self) -> None:
        services = self.services
        while True:
            self._settings_changed.clear()
            days = services.settings.current.limits.retention_days
            cutoff = min(time.time() - days * 86400, self.tasks.oldest_start)
            try:
                services.rules.keep_stored()
                removed = await collect_garbage(services.database, cutoff)
                if any(removed.values()):
                    services.log.append("storage.collected", GATEWAY, removed)
            except Exception as error:  # noqa: BLE001 - the next pass may fare better
                _log.error("old data was not removed", error=str(translate(error)))
            with suppress(TimeoutError):
                await asyncio.wait_for(self._settings_changed.wait(), _COLLECT_EVERY_SECONDS)


def container_owner(verifier_key: str, data_directory: Path) -> str:
    """The same after a restart, and different for every other gateway, even a copy of this one."""
    return sha256(verifier_key.encode() + bytes(data_directory.resolve())).hexdigest()[:32]


@asynccontextmanager
async def open_gateway(datadir: DataDir, say: Say) -> AsyncIterator[Gateway]:
    """The caller holds the data directory's lock."""
    async with AsyncExitStack() as stack:
        settings = SettingsFile(datadir.settings)
        sources = KeySources(datadir.root, config_directory())
        vault = open_vault(datadir, sources, say)
        database = Database(datadir.store)
        stack.callback(database.close)
        log = await open_log(datadir, vault, database)
        stack.push_async_callback(log.close)

        engine = make_engine(settings.current, container_owner(str(log.verifier), datadir.root))
        pool = Pool(Launcher(engine), settings.current.sandbox.pool_max)
        stack.push_async_callback(pool.close)
        standby = Standby(pool)
        stack.push_async_callback(standby.close)
        keys, screen = Keys(vault), Screen(vault)
        services = Services(
            settings=settings,
            keys=keys,
            endings=Endings(keys),
            rules=Rules(datadir, settings, log, Contents(database, _OWN_CONTENT)),
            log=log,
            database=database,
            tasks=TaskTable(database),
            sessions=SessionTable(database),
            queue=Queue(settings),
            pool=pool,
            standby=standby,
            models=Models(settings, vault, datadir.root),
            vault=vault,
            screen=screen,
            dialer=Dialer(settings, vault),
            approvals=Desk(log, settings, screen, Webhook(settings, vault).announce),
        )
        gateway = Gateway(datadir, services, sources)
        stack.push_async_callback(gateway.reader.close)
        for forwarder in gateway.forwarders:
            stack.push_async_callback(forwarder.close)
        stack.callback(gateway.failures.flush)

        changed = await recorded_settings(settings.current, vault, screen)
        log.append("gateway.started", GATEWAY, {"version": __version__, "settings": changed})
        await close_interrupted_tasks(services)
        await gateway.keys.create_built_in()
        services.rules.current()
        for chore in (
            gateway.collect_garbage_forever(),
            gateway.reader.keep_up(),
            services.endings.watch(gateway.end_work_of_ended_credentials),
        ):
            stack.callback(asyncio.create_task(chore).cancel)
        yield gateway
