import pytest
from hypothesis import given
from hypothesis import strategies as st

from fumehood.api.sse import encode
from fumehood.tasks.events import Event
from fumehood_sdk import ConnectionLostError, FumehoodError
from fumehood_sdk.events import EventParser
from fumehood_sdk.io import BlockingIo
from fumehood_sdk.retries import Retries


@given(st.lists(st.text("a: \r\n\x85\u2028猫")), st.integers(1, 40))
def test_events_survive_any_chunking(texts, step):
    sent = [Event(n, "token", {"text": text}) for n, text in enumerate(texts)]
    data, parser = b": heartbeat\n\n".join(map(encode, sent)), EventParser()
    assert len(data.decode().splitlines()) == data.count(b"\n")
    chunks = (data[start : start + step] for start in range(0, len(data), step))
    assert [(e.id, e.type, e.data) for chunk in chunks for e in parser.feed(chunk)] == sent


async def heard(*attempts):
    unheard = list(attempts)

    async def attempt():
        for event in EventParser().feed(unheard.pop(0)):
            yield event

    return [e.id async for e in Retries(BlockingIo(), len(attempts) - 1).of_stream(attempt)]


@pytest.mark.anyio
async def test_a_stream_that_is_cut_before_its_end_raises():
    data = encode(Event(1, "token", {"text": "a"})) + encode(Event(2, "final", {}))
    for length in range(len(data)):
        with pytest.raises(ConnectionLostError, match="ended before"):
            await heard(data[:length])


@pytest.mark.anyio
async def test_a_repeated_stream_gives_each_event_once_and_hides_no_gap():
    first, second, third = (encode(Event(n, "token", {"text": "a"})) for n in (1, 2, 3))
    assert await heard(first, first + second + encode(Event(3, "final", {}))) == [1, 2, 3]
    with pytest.raises(FumehoodError, match="not kept"):
        await heard(first, first + third + encode(Event(4, "final", {})))
