import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic_core import to_json

from fumehood.agent.conversation import fit
from fumehood.errors import GatewayError


@st.composite
def conversations(draw):
    """Of several tasks, any of which may have been cut off between its calls."""
    messages = []
    for task in range(draw(st.integers(1, 3))):
        messages.append({"role": "user", "content": f"task {task}"})
        for _ in range(draw(st.integers(0, 4))):
            ids = [f"{len(messages)}.{n}" for n in range(draw(st.integers(0, 3)))]
            calls = [{"id": name, "name": "python", "arguments": "{}"} for name in ids]
            messages.append({"role": "assistant", "content": "", "calls": calls})
            messages += [
                {"role": "tool", "call_id": name, "content": "猫" * draw(st.integers(0, 5000))}
                for name in ids[: draw(st.integers(0, 3))]
            ]
    return messages


@given(conversations(), st.integers(3000, 60_000))
def test_what_is_shown_fits_keeps_the_task_and_is_well_formed(messages, room):
    shown = fit(messages, room)
    assert sum(len(to_json(message)) for message in shown) <= room
    assert shown[0]["role"] == "user"
    assert [message for message in messages if message["role"] == "user"][-1] in shown
    asked = [call["id"] for message in shown for call in message.get("calls", [])]
    assert asked == [message["call_id"] for message in shown if message["role"] == "tool"]


@given(conversations())
def test_nothing_is_left_out_while_there_is_room(messages):
    assert all(message in fit(messages, 10**7) for message in messages)


def test_an_input_that_cannot_fit_is_refused_and_not_cut():
    with pytest.raises(GatewayError, match="context_tokens"):
        fit([{"role": "user", "content": "x" * 5000}], 1000)
