"""Turns a call's bytes into `tool_output` events, never splitting a character between two."""

from base64 import b64encode

from fumehood_sandbox import StreamName, whole_characters

from .events import ToolOutput
from .task import Task


class LiveOutput:
    def __init__(self, task: Task, call_id: str) -> None:
        self._task = task
        self._call_id = call_id
        self._partial: dict[StreamName, bytes] = {}
        self._muted: set[StreamName] = set()

    def mute(self, stream: StreamName) -> None:
        self._muted.add(stream)

    async def add(self, stream: StreamName, data: bytes) -> None:
        if not self._task.feed.wants_output:
            self._task.feed.skip()
        elif stream not in self._muted:
            data = self._partial.get(stream, b"") + data
            end = whole_characters(data)
            self._partial[stream] = data[end:]
            self._tell(stream, data[:end])
            await self._task.feed.wait_for_listener()

    def end(self) -> None:
        for stream, data in self._partial.items():
            self._tell(stream, data)

    def _tell(self, stream: StreamName, data: bytes) -> None:
        if not data:
            return
        event = ToolOutput(id=self._call_id, stream=stream, text="")
        try:
            event["text"] = data.decode()
        except UnicodeDecodeError:
            event |= {"text": data.decode(errors="replace"), "base64": b64encode(data).decode()}
        self._task.tell("tool_output", event)
