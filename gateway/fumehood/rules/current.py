"""The snapshot in force. The files are looked at before each use, so no decision is stale."""

import asyncio
import json
import time

import structlog

from fumehood_audit import GATEWAY, Log

from ..datadir import DataDir
from ..errors import GatewayError
from ..policy import PolicyError
from ..settings import SettingsFile
from ..store.contents import Contents
from .files import Stamps, read_files, stamp_files
from .snapshot import Snapshot

# A file can change twice within one tick of its clock, so a recent one is compared by content.
_RECENT_NS = 2_000_000_000

_log = structlog.get_logger()


class Rules:
    def __init__(
        self, datadir: DataDir, settings: SettingsFile, log: Log, contents: Contents
    ) -> None:
        self._datadir = datadir
        self._settings = settings
        self._log = log
        self._contents = contents
        self._snapshot = Snapshot()
        self._stamps: Stamps | None = None
        self._recalled = Snapshot()

    def current(self) -> Snapshot:
        """A new snapshot is appended to the log here, so ahead of any decision that it makes."""
        snapshot, disabled = self._snapshot, self._settings.current.plugins.disabled
        settled_before = time.time_ns() - _RECENT_NS
        try:
            stamps = stamp_files(self._datadir)
            if stamps == self._stamps and disabled == snapshot.disabled:
                return snapshot
            files = read_files(self._datadir)
            if (files, disabled) != (snapshot.files, snapshot.disabled):
                self._adopt(Snapshot.compile(files, disabled))
            self._stamps = stamps if max(stamps.values())[0] < settled_before else None
        except PolicyError as error:
            self._stamps = None
            if error.problems != snapshot.problems:
                self._adopt(Snapshot(problems=error.problems))
        return self._snapshot

    async def recall(self, digest: str) -> Snapshot | None:
        """The snapshot that a record names, while its files are stored and unchanged."""
        for known in (self._snapshot, self._recalled):
            if known.digest == digest:
                return known
        try:
            listing = json.loads(self._contents.get(digest))
            files = {name: self._contents.get(d) for name, d in listing["files"].items()}
        except (GatewayError, ValueError):
            return None
        self._recalled = await asyncio.to_thread(Snapshot.compile, files, listing["disabled"])
        return self._recalled if digest == self._recalled.digest else None

    def keep_stored(self, snapshot: Snapshot | None = None) -> None:
        """The files of a snapshot are stored for the retention, counted from its last use."""
        snapshot = snapshot or self._snapshot
        for data in (*snapshot.files.values(), snapshot.listing):
            self._contents.put(data)
        self._contents.flush()

    def _adopt(self, snapshot: Snapshot) -> None:
        self.keep_stored(snapshot)
        if snapshot.problems:
            _log.warning("every call is denied", problems=snapshot.problems)
            event, fields = "policy.rejected", {"problems": [p[:500] for p in snapshot.problems]}
        else:
            plugins = {tool.plugin for tool in snapshot.tools.values() if tool.plugin}
            event, fields = "policy.loaded", {"plugins": sorted(plugins)}
        self._log.append(event, GATEWAY, {"policy": snapshot.digest, **fields})
        self._snapshot = snapshot
