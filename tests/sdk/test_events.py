import pytest
from hypothesis import given
from hypothesis import strategies as st

from fumehood.api.sse import encode
from fumehood.tasks.events import Event
from fumehood_sdk import FumehoodError
from fumehood_sdk.events import parse


@given(st.lists(st.text("a: \r\n\x85\u2028猫")), st.integers(1, 40))
def test_events_survive_any_chunking(texts, step):
    sent = [Event(n, "token", {"text": text}) for n, text in enumerate(texts)]
    sent.append(Event(99, "final", {}))
    data = b": heartbeat\n\n".join(map(encode, sent))
    assert len(data.decode().splitlines()) == data.count(b"\n")
    received = parse(data[start : start + step] for start in range(0, len(data), step))
    assert [(event.id, event.type, event.data) for event in received] == sent


def test_a_stream_that_is_cut_before_its_end_raises():
    data = encode(Event(1, "token", {"text": "a"})) + encode(Event(2, "final", {}))
    for length in range(len(data)):
        with pytest.raises(FumehoodError, match="ended before"):
            list(parse([data[:length]]))
