"""Starts containers: finds the image, sends the runner in, and proves the profile."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

from . import proof
from .channel import Channel, encode
from .container import Container
from .engine import Engine, Image, Progress, Started
from .errors import ChannelError, CommandError, EngineError, SandboxError
from .profile import Profile
from .runner import wire
from .sources import runner_source

_MODULES = (
    "wire",
    "link",
    "kernel",
    "file_tools",
    "actions",
    "script",
    "worker",
    "tunnels",
    "relay",
    "supervisor",
    "git_index",
    "tree",
    "main",
)
_OWN_PYTHON = ("python3",)
# Its own loader and libraries, and none of the image's PYTHON variables or site packages.
_LENT_PYTHON = (
    *(f"{wire.LENT_PYTHON}/loader", "--inhibit-cache", "--library-path", f"{wire.LENT_PYTHON}/lib"),
    *(f"{wire.LENT_PYTHON}/bin/python3", "-ISBu", "-Xutf8"),
)
_BOOT_SECONDS = 60


class _VolumesFoundError(Exception):
    """The image has volumes that the engine could not tell of. Its arguments are their paths."""


class Launcher:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._images: dict[str, Image] = {}
        self._runners: dict[tuple[str, str | None], bytes] = {}
        self._surveys: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._failures: dict[Profile, SandboxError] = {}
        self._finding = asyncio.Lock()
        self._has_swept = False

    async def launch(self, profile: Profile, progress: Progress) -> Container:
        earlier_failure = self._failures.get(profile)
        while (image := self._images.get(profile.image)) is None:
            async with self._surveys[profile.image]:
                if profile.image in self._images:
                    continue
                if (failure := self._failures.get(profile)) and failure is not earlier_failure:
                    raise failure  # of the survey that this launch has waited for
                try:
                    self._images[profile.image], container = await self._survey(profile, progress)
                except SandboxError as error:
                    self._failures = {profile: error}
                    raise
                return container
        try:
            return (await self._start(image, profile))[1]
        except EngineError:
            self._images.pop(profile.image, None)  # it may have been removed or rebuilt
            raise

    async def _survey(self, profile: Profile, progress: Progress) -> tuple[Image, Container]:
        """Starts an image's first container, which shows whether it has to be lent a Python."""
        async with self._finding:
            if not self._has_swept:
                await self.engine.remove_leftovers()
                self._has_swept = True
            image = await self.engine.find_image(profile.image, progress)
        try:
            return await self._start(image, profile)
        except CommandError:
            async with self._finding:
                borrower = replace(image, lent_python=await self.engine.lend_python(progress))
        borrower, container = await self._start(borrower, profile)
        try:
            # A second try, so that a passing fault does not cost an image its own Python.
            own = await self._start(replace(borrower, lent_python=None), profile)
        except CommandError:
            return borrower, container
        except BaseException:
            await _discard(container)
            raise
        await _discard(container)
        return own

    async def _start(self, image: Image, profile: Profile) -> tuple[Image, Container]:
        """Also returns the image, with what the container has shown of it."""
        python = _LENT_PYTHON if image.lent_python else _OWN_PYTHON
        started = await self.engine.start(image, profile, [*python, "-c", runner_source("boot")])
        image, channel = replace(image, digest=started.digest or image.digest), Channel(started)
        container = Container(self.engine, started.id, image.digest, profile, channel)
        try:
            async with asyncio.timeout(_BOOT_SECONDS):
                await self._boot(channel, image, profile, started)
        except BaseException as error:
            await _discard(container)
            if isinstance(error, _VolumesFoundError):
                return await self._start(replace(image, volumes=error.args), profile)
            if isinstance(error, ChannelError | TimeoutError):
                self._runners.pop((image.digest, image.lent_python), None)
                failure = f"the runner did not start in {profile.image}"
                raise CommandError(f"{failure}: {str(error) or 'no answer'}") from None
            raise
        return replace(image, volumes=image.volumes or ()), container

    async def _boot(
        self, channel: Channel, image: Image, profile: Profile, started: Started
    ) -> None:
        python = image.digest, image.lent_python
        runner = self._runners.get(python) or encode(
            (runner_source("script"), [(name, runner_source(name)) for name in _MODULES])
        )
        channel.write(len(runner).to_bytes(4) + runner)
        words = (await channel.expect(wire.FACTS)).decode(errors="replace").split("\0")
        facts = dict(zip(words[::2], map(str.strip, words[1::2]), strict=False))
        if image.volumes is None and (volumes := proof.stray_mounts(facts)):
            raise _VolumesFoundError(*sorted(volumes))
        proof.check(facts, profile, started, self.engine.advice)
        if python not in self._runners:
            # This Python compiled it before any tool code ran. It is never loaded here, and goes
            # to no container but those of the same image.
            channel.send(wire.COMPILED)
            self._runners[python] = await channel.expect(wire.BYTECODE)


async def _discard(container: Container) -> None:
    with suppress(EngineError):
        await container.remove()
