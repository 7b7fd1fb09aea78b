import asyncio
import uuid

import pytest

from fumehood_sandbox import EngineError, Launcher, Pool, Profile
from fumehood_sandbox import pool as pool_module
from fumehood_sandbox.docker import DockerEngine

pytestmark = pytest.mark.anyio

PROFILE = Profile("fumehood/default", 128, 1)


@pytest.fixture
async def pool(engine_api):
    owner = uuid.uuid4().hex
    made = Pool(Launcher(DockerEngine(owner)), most=4)
    yield made
    await made.close()
    assert not engine_api.containers(filters={"label": f"fumehood.gateway={owner}"})


async def reaches(pool, count):
    async with asyncio.timeout(60):
        while pool.waiting != count:
            await asyncio.sleep(0.02)


async def test_it_grows_with_demand_up_to_its_bound_and_shrinks_when_idle(pool, monkeypatch):
    await pool.keep_ready(PROFILE, 1, print)
    burst = await asyncio.gather(*(pool.claim(PROFILE) for _ in range(6)))
    assert len({container.id for container in burst}) == 6
    for container in burst:
        pool.discard(container)
    await reaches(pool, 4)
    monkeypatch.setattr(pool_module, "_MEMORY_SECONDS", 0)
    await reaches(pool, 1)


async def test_a_claim_gets_its_own_profile(pool):
    await pool.keep_ready(PROFILE, 1, print)
    container = await pool.claim(larger := Profile(PROFILE.image, 256, 1))
    pool.discard(container)
    assert container.profile == larger


async def test_one_waits_after_a_lone_call_but_never_in_the_minimums_place(pool):
    await pool.keep_ready(PROFILE, 2, print)
    for memory_mb in (129, 130, 131):
        pool.discard(await pool.claim(Profile(PROFILE.image, memory_mb, 1)))
    await reaches(pool, 4)
    assert len(pool._shelves[PROFILE].ready) == 2


async def test_a_claim_that_is_cancelled_leaks_nothing(pool):
    claim = asyncio.ensure_future(pool.claim(PROFILE))
    await asyncio.sleep(0.01)
    assert claim.cancel()


async def test_every_waiter_hears_of_a_missing_image(pool):
    claims = [pool.claim(Profile("fumehood-test/absent", 128, 1)) for _ in range(3)]
    for error in await asyncio.gather(*claims, return_exceptions=True):
        assert isinstance(error, EngineError)
        assert "docker pull fumehood-test/absent" in str(error)
