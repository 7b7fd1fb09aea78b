import asyncio
import uuid

import pytest

from fumehood_sandbox import EngineError, Launcher, Profile
from fumehood_sandbox.docker import DockerEngine
from fumehood_sandbox.errors import CommandError

pytestmark = pytest.mark.anyio

PROFILE = Profile("fumehood/default", 128, 1)


class Faltering(DockerEngine):
    """Its first start fails."""

    def __init__(self, error):
        super().__init__(uuid.uuid4().hex)
        self.error, self.borrowed = error, []

    async def start(self, image, profile, command):
        self.borrowed.append(bool(image.lent_python))
        if len(self.borrowed) == 1:
            await asyncio.sleep(0)
            raise self.error
        return await super().start(image, profile, command)


async def test_a_passing_fault_does_not_cost_an_image_its_own_python(engine_api):
    launcher = Launcher(engine := Faltering(CommandError("killed")))
    for _ in range(2):
        await (await launcher.launch(PROFILE, print)).remove()
    await engine.close()
    assert engine.borrowed == [False, True, False, False]


async def test_launches_that_waited_for_an_images_first_share_its_failure(engine_api):
    launcher = Launcher(engine := Faltering(EngineError("full")))
    launches = [launcher.launch(PROFILE, print) for _ in range(3)]
    assert await asyncio.gather(*launches, return_exceptions=True) == [engine.error] * 3
    await (await launcher.launch(PROFILE, print)).remove()
    await engine.close()
