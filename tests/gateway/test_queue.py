import asyncio
from types import SimpleNamespace

import pytest

from fumehood.errors import GatewayError
from fumehood.settings import Settings
from fumehood.tasks.queue import Queue

pytestmark = pytest.mark.anyio


def queue_with(**limits):
    return Queue(SimpleNamespace(current=Settings(limits=limits)))


async def test_one_keys_flood_does_not_starve_another():
    queue, order = queue_with(concurrency=1), []

    async def call(key):
        await queue.take_turn(key)
        order.append(key)
        await asyncio.sleep(0)
        queue.end_turn(key)

    await asyncio.gather(*map(call, "aaaaaabbc"))
    assert "".join(order) == "aabcabaaa"


async def test_one_key_cannot_take_every_turn():
    queue = queue_with(concurrency=3, concurrency_per_key=2)
    turns = [asyncio.ensure_future(queue.take_turn(key)) for key in "aaab"]
    await asyncio.sleep(0)
    assert [turn.done() for turn in turns] == [True, True, False, True]
    turns[2].cancel()


@pytest.mark.parametrize("was_served", [False, True])
async def test_a_cancelled_wait_loses_no_turn(was_served):
    queue = queue_with(concurrency=1)
    await queue.take_turn("a")
    waiting = asyncio.ensure_future(queue.take_turn("b"))
    await asyncio.sleep(0)
    for step in [lambda: queue.end_turn("a"), waiting.cancel][:: 1 if was_served else -1]:
        step()
    await asyncio.wait([waiting])
    assert (queue.running, queue.waiting) == (0, 0)


def test_large_bodies_count_for_more():
    queue = queue_with(concurrency_per_key=1, queue_per_key=9)
    queue.admit("a", 8)
    with pytest.raises(GatewayError, match="queue_per_key"):
        queue.admit("a", 3)
    queue.admit("a", 2)
    queue.admit("b", 30)
