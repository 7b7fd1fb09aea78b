"""Starts containers: finds the image, sends the runner in, and proves the profile."""

import asyncio
from contextlib import suppress

from . import proof
from .channel import Channel, encode
from .container import Container
from .engine import Engine, Image, Progress
from .errors import ChannelError, EngineError
from .profile import Profile
from .runner import wire
from .sources import runner_source

_MODULES = (
    "wire",
    "link",
    "kernel",
    "file_tools",
    "actions",
    "worker",
    "tunnels",
    "relay",
    "supervisor",
    "tree",
    "main",
)
_BOOT_SECONDS = 60


class Launcher:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._images: dict[str, Image] = {}
        self._runners: dict[Image, bytes] = {}
        self._finding = asyncio.Lock()
        self._has_swept = False

    async def launch(self, profile: Profile, progress: Progress) -> Container:
        image = self._images.get(profile.image) or await self._find(profile.image, progress)
        try:
            started = await self.engine.start(
                image, profile, ["python3", "-c", runner_source("boot")]
            )
        except EngineError:
            self._images.pop(profile.image, None)  # it may have been removed or rebuilt
            raise
        channel = Channel(started)
        container = Container(self.engine, started.id, image.digest, profile, channel)
        try:
            async with asyncio.timeout(_BOOT_SECONDS):
                await self._boot(channel, image, profile)
        except BaseException as error:
            with suppress(EngineError):
                await container.remove()
            if isinstance(error, ChannelError | TimeoutError):
                raise EngineError(
                    f"the runner did not start in {profile.image}, which needs python3, 3.9 or "
                    f"later, on its PATH: {str(error) or 'no answer'}"
                ) from None
            raise
        return container

    async def _find(self, name: str, progress: Progress) -> Image:
        async with self._finding:
            if not self._has_swept:
                await self.engine.remove_leftovers()
                self._has_swept = True
            if name not in self._images:
                self._images[name] = await self.engine.find_image(name, progress)
            return self._images[name]

    async def _boot(self, channel: Channel, image: Image, profile: Profile) -> None:
        runner = self._runners.get(image) or encode(
            [(name, runner_source(name)) for name in _MODULES]
        )
        channel.write(len(runner).to_bytes(4) + runner)
        words = (await channel.expect(wire.FACTS)).decode(errors="replace").split("\0")
        proof.check(dict(zip(words[::2], map(str.strip, words[1::2]), strict=False)), profile)
        if image not in self._runners:
            # The image's own Python compiled this before any tool code ran. It is never loaded
            # here, and goes to no container but those of the same image.
            channel.send(wire.COMPILED)
            self._runners[image] = await channel.expect(wire.BYTECODE)
