"""Ask the model, run its calls, and ask again, until it answers."""

import json
import secrets

from ..errors import GatewayError
from ..models import Message, ModelCall, Turn
from ..parsing import parse_json
from ..tasks.call import Call
from ..tasks.events import TaskStatus
from ..tasks.pipeline import run_call
from ..tasks.screening import screen_call
from ..tasks.task import Task
from ..text import clip
from .conversation import Conversation
from .exchange import ask_model

_MAX_CALLS_PER_TURN = 128


async def drive_agent(task: Task) -> tuple[TaskStatus, str]:
    config, provider = await task.services.models.current()
    conversation = Conversation(task, config.model)
    conversation.add({"role": "user", "content": str(task.spec.input)})
    for _ in range(config.model.max_steps):
        turn = await ask_model(task, conversation, config, provider)
        _check_whole(turn)
        calls = [
            await screen_call(task, _read(f"call_{task.calls + n}", asked), asked["name"])
            for n, asked in enumerate(turn.calls)
        ]
        message = _as_message(turn, calls)
        conversation.add(message)
        if not calls:
            return "completed", turn.content
        for call, asked in zip(calls, message["calls"], strict=True):
            result = await run_call(task, call)
            conversation.add(
                {
                    "role": "tool",
                    "call_id": asked["id"],
                    "content": result["result"] or "[no output]",
                    "is_error": result["status"] != "ok",
                }
            )
    raise GatewayError(
        "max_steps",
        f"the model had not answered after model.max_steps, which is {config.model.max_steps}",
    )


def _check_whole(turn: Turn) -> None:
    """Half of a command can be a valid command, so a reply that was cut off runs nothing."""
    if turn.is_cut_off:
        fate = ", so none of its calls ran" if turn.calls else ""
        raise GatewayError(
            "model_error",
            f"the model's reply was cut off by its token limit{fate}; raise model.max_tokens, "
            "or set model.context_tokens to what the server allows",
        )
    if len(turn.calls) > _MAX_CALLS_PER_TURN:
        message = f"the model asked for more than {_MAX_CALLS_PER_TURN} calls at once; none ran"
        raise GatewayError("model_error", message)


def _read(call_id: str, asked: ModelCall) -> Call:
    name, text = clip(asked["name"], 128), asked["arguments"]
    try:
        arguments = parse_json(text.strip().encode() or b"{}")
        if not isinstance(arguments, dict | None):
            raise ValueError("it is not an object")
    except ValueError as error:
        shown = {"unreadable": text}
        return Call(
            call_id, name, shown, unreadable=f"they must be a JSON object: {clip(str(error), 200)}"
        )
    return Call(call_id, name, arguments or {})


def _as_message(turn: Turn, calls: list[Call]) -> Message:
    """Servers refuse a conversation with a missing or repeated id, or with broken arguments."""
    kept: dict[str, ModelCall] = {}
    for asked, call in zip(turn.calls, calls, strict=True):
        is_usable = asked["id"] and asked["id"] not in kept
        call_id = asked["id"] if is_usable else f"call_{secrets.token_hex(8)}"
        arguments = json.dumps(call.arguments, ensure_ascii=False)
        kept[call_id] = asked | {"id": call_id, "name": call.tool, "arguments": arguments}
    return Message(role="assistant", content=turn.content, calls=[*kept.values()], carry=turn.carry)
