"""A started container whose profile is proved, and the running of a call in it."""

import asyncio
from contextlib import closing, suppress

from . import transfer
from .call import Outcome, Status, Work
from .channel import Channel, encode, unexpected
from .connections import Connections, Door
from .engine import Engine
from .errors import ChannelError, EngineError
from .output import Output
from .profile import Profile
from .runner import wire
from .workspace import Contents, Workspace

_STOP_SECONDS = 2
_TRANSFER_SECONDS = 300
_LIMITS = {"memory", "processes", *wire.WRITABLE}


class Container:
    def __init__(
        self, engine: Engine, container_id: str, image: str, profile: Profile, channel: Channel
    ) -> None:
        self.id = container_id
        self.image = image
        self.profile = profile
        self.is_quiet = True
        """No tool code is running in it."""
        self._engine = engine
        self._channel = channel
        self._holds: Workspace | None = None

    @property
    def is_alive(self) -> bool:
        return not self._channel.is_closed

    def holds(self, workspace: Workspace) -> bool:
        """Whether a further call on `workspace` can run here."""
        return self._holds is workspace and self.is_quiet and self.is_alive

    def warm_up(self) -> None:
        self._channel.send(wire.WARM_UP)

    def prepare_next_call(self) -> None:
        self._channel.send(wire.PREPARE)

    async def seed(self, workspace: Workspace, contents: Contents) -> None:
        """Once, and before any call."""
        try:
            async with asyncio.timeout(_TRANSFER_SECONDS):
                await transfer.seed(self._channel, workspace, contents)
        except TimeoutError:
            raise ChannelError("the container stopped answering") from None
        self._holds = workspace

    async def run(
        self,
        work: Work,
        workspace: Workspace,
        contents: Contents,
        output: Output,
        timeout: float,
        keep_changes: bool = True,
        door: Door | None = None,
    ) -> Outcome:
        """Raises `ChannelError` if the container is lost. The work may then have been done."""
        self.is_quiet = False
        visible, has_home = visible_to(work, workspace), _has_home(work)
        kept_folders = (2 if has_home else 1) if keep_changes else 0
        try:
            if self._holds is not visible:
                await self.seed(visible, contents)
            environment = {**work.environment, **(door.environment if door else {})}
            additions, files = (door.additions, door.files) if door else ({}, {})
            call = (work.action, work.arguments, work.stdin, environment, additions, files)
            self._channel.send(wire.CALL, encode(call) + bytes([bool(door), kept_folders]))
            with closing(Connections(self._channel, door)) as connections:
                ending, timed_out = await self._wait(output, connections, timeout)
            if ending is None:
                reason = f"{_overran(timeout)}, and its file changes could not be collected"
                return Outcome("timeout", workspace, reason=reason)
            async with asyncio.timeout(_TRANSFER_SECONDS):
                room = self.profile.folder_bytes * kept_folders
                report = await transfer.collect(self._channel, workspace, contents, room, has_home)
        except TimeoutError:
            raise ChannelError("the container stopped answering") from None
        except ChannelError:
            with suppress(EngineError):
                if not self.is_alive and await self._engine.ran_out_of_memory(self.id):
                    return Outcome("out_of_memory", workspace, 137, self.profile.describe("memory"))
            raise
        self.is_quiet = True
        self._holds = report.workspace if keep_changes and has_home else None
        return self._judge(*ending, timeout if timed_out else None, report)

    def close(self) -> None:
        """The runner exits, and the engine removes the container by itself."""
        self._channel.close()

    async def remove(self) -> None:
        self.close()  # the engine removes no container whose output is still waiting to be read
        await self._engine.remove(self.id)

    async def _wait(
        self, output: Output, connections: Connections, timeout: float
    ) -> tuple[tuple[int, list[str]] | None, bool]:
        """The clock is kept here: nothing inside the container is relied on to stop in time."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                return await self._relay(output, connections), False
        self._channel.send(wire.STOP)
        with suppress(TimeoutError):
            async with asyncio.timeout(_STOP_SECONDS):
                return await self._relay(output, connections), True
        return None, True

    async def _relay(self, output: Output, connections: Connections) -> tuple[int, list[str]]:
        while True:
            kind, payload = await self._channel.receive()
            if kind in (wire.STDOUT, wire.STDERR):
                await output.add("stdout" if kind == wire.STDOUT else "stderr", payload)
                continue
            if kind in wire.TUNNELS:
                connections.receive(kind, payload)
                continue
            code, *limits = payload[:200].decode("ascii", "replace").split("\0")
            if kind != wire.EXIT or not code.isdigit() or not _LIMITS.issuperset(limits):
                raise unexpected(kind)
            return min(int(code), 255), limits

    def _judge(
        self, code: int, limits: list[str], overran: float | None, report: transfer.Report
    ) -> Outcome:
        """A call that ran into a limit has failed, whatever its exit code: work went undone."""
        reasons = [self.profile.describe(limit) for limit in limits]
        status: Status = "error" if code or limits else "ok"
        if overran is not None:
            status, reasons = "timeout", [_overran(overran), *reasons]
        elif "memory" in limits:
            status = "out_of_memory"
        exit_code = None if status == "timeout" else code
        reason = "; ".join(reasons) or None
        return Outcome(status, report.workspace, exit_code, reason, report.skipped)


def visible_to(work: Work, workspace: Workspace) -> Workspace:
    """What the container of `work` is seeded with."""
    return workspace if _has_home(work) else workspace.without_home


def _has_home(work: Work) -> bool:
    """Programs run code that they find in HOME, and a plugin must run none that a task wrote."""
    return work.action != "plugin"


def _overran(timeout: float) -> str:
    return f"the call ran past timeouts.tool_ms of {timeout:g} s"
