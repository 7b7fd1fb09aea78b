"""Has `fumehood audit verify` check the whole log, in another process so that no call waits."""

import asyncio
import os
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from fumehood_audit import Log

from ..clock import timestamp
from ..identity import Caller
from ..text import clip

_STALE_SECONDS = 3600


@dataclass(frozen=True, slots=True)
class Finding:
    time: str
    size: int
    problem: str | None


class Verification:
    def __init__(self, log: Log, scratch: Path) -> None:
        self._log = log
        self._scratch = scratch
        self._finding: Finding | None = None
        self._run: asyncio.Task[None] | None = None

    @property
    def is_running(self) -> bool:
        return self._run is not None and not self._run.done()

    def latest(self, caller: Caller) -> Finding | None:
        """Starts a check if there was none in the last hour."""
        caller.require("auditor")
        if not self._finding or self._finding.time < timestamp(time.time() - _STALE_SECONDS):
            self.start(caller)
        return self._finding

    def start(self, caller: Caller) -> None:
        caller.require("auditor")
        if not self.is_running:
            self._run = asyncio.create_task(self._check())

    async def _check(self) -> None:
        checkpoint = self._log.checkpoint
        try:
            with tempfile.NamedTemporaryFile(buffering=0, dir=self._scratch) as kept:
                kept.write(checkpoint.note.encode())
                problem = await self._verify(kept.name)
        except OSError as error:
            problem = f"the check could not be started: {error}"
        self._finding = Finding(timestamp(), checkpoint.size, problem)

    async def _verify(self, checkpoint_file: str) -> str | None:
        """The key and the checkpoint come from memory, so a replaced or rolled-back log fails."""
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "fumehood", "audit", "verify", self._log.directory),
            *("--key", str(self._log.verifier), "--checkpoint", checkpoint_file),
            env={name: v for name, v in os.environ.items() if not name.startswith("FUMEHOOD_")},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.DEVNULL,
            stderr=asyncio.subprocess.PIPE,
        )
        try:
            _, complaint = await process.communicate()
        finally:
            if process.returncode is None:
                process.kill()
        if process.returncode == 0:
            return None
        problem = complaint.decode(errors="replace").removeprefix("fumehood: not verified: ")
        return clip(problem.strip(), 2000) or f"the check ended with code {process.returncode}"
