"""What the model is shown of a conversation. The session keeps all of it."""

from collections.abc import Iterable, Sequence

from pydantic_core import to_json

from ..errors import GatewayError
from ..models import Message
from ..settings import ModelSettings
from ..tasks.task import Task
from ..text import keep_ends
from ..tools import Tool

_BYTES_PER_TOKEN = 3  # cautious for prose and code; a server's refusal tightens it further
_SHORTENED_RESULT = 200
_INTERRUPTED = "[the task ended before this call gave a result; it may or may not have run]"

Group = list[Message]
"""A user's message, or a model's with the results of its calls. Half of one is not valid."""


class Conversation:
    def __init__(self, task: Task, model: ModelSettings) -> None:
        self._task = task
        self._system_bytes = len(model.system_prompt.encode())
        reply_tokens = min(model.max_tokens or model.context_tokens // 8, model.context_tokens // 2)
        self._bytes = (model.context_tokens - reply_tokens) * _BYTES_PER_TOKEN
        self._shown_bytes = self._bytes
        self._messages: list[Message] = []
        if session_id := task.spec.session_id:
            newest = task.services.sessions.newest_messages
            self._messages = list(newest(task.caller.key, session_id, 8 * self._bytes))[::-1]

    def add(self, message: Message) -> None:
        self._messages.append(message)
        self._task.remember(message)

    def tighten(self) -> None:
        """The server found the last request too long."""
        self._bytes = self._shown_bytes * 3 // 5

    def shown(self, tools: Sequence[Tool]) -> list[Message]:
        fixed = self._system_bytes + len(to_json([(t.description, t.schema) for t in tools]))
        messages = fit(self._messages, self._bytes - fixed)
        self._shown_bytes = fixed + _size(messages)
        return messages


def fit(messages: Iterable[Message], room: int) -> list[Message]:
    """Old results are shortened first, then old turns go, then the newest results are cut.

    The latest user message, which is the task, always stays whole.
    """
    groups = _group(messages)
    task = max(number for number, group in enumerate(groups) if group[0]["role"] == "user")
    sizes = [_size(group) for group in groups]
    excess = sum(sizes) - room
    older = [number for number in range(len(groups) - 1) if number != task]
    longest = max(len(message["content"]) for message in groups[-1])
    steps: list[tuple[int, int | None]] = [(number, _SHORTENED_RESULT) for number in older]
    steps += [(number, None) for number in older]
    steps += [(-1, max(int(longest * 0.75**n), _SHORTENED_RESULT)) for n in range(1, 30)]
    for number, length in steps:
        if excess <= 0:
            break
        groups[number] = _cut_results(groups[number], length) if length else []
        excess -= sizes[number] - (size := _size(groups[number]))
        sizes[number] = size
    if excess > 0:
        raise GatewayError(
            "too_large",
            "the input, the tools and the model's last reply do not fit the model's context; "
            "shorten the input, or put it in `files`, or raise model.context_tokens",
        )
    kept = [message for group in groups for message in group]
    return kept[next(n for n, message in enumerate(kept) if message["role"] == "user") :]


def _group(messages: Iterable[Message]) -> list[Group]:
    groups: list[Group] = []
    for message in messages:
        if message["role"] != "tool":
            groups.append([message])
        elif groups:
            groups[-1].append(message)
    for group in groups:
        group += [
            Message(role="tool", call_id=call["id"], content=_INTERRUPTED, is_error=True)
            for call in group[0].get("calls", [])[len(group) - 1 :]
        ]
    return groups


def _cut_results(group: Group, length: int) -> Group:
    return [group[0], *(m | {"content": keep_ends(m["content"], length)} for m in group[1:])]


def _size(messages: Sequence[Message]) -> int:
    return sum(len(to_json(message)) for message in messages)
