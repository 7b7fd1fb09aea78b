"""Anthropic's Messages API."""

import json
from collections.abc import AsyncGenerator, Iterator, Sequence
from itertools import groupby
from typing import Any

import anthropic

from .http_errors import timeout, translating_errors
from .protocol import (
    Delta,
    Message,
    ModelCall,
    ModelError,
    ProviderConfig,
    Request,
    Thought,
    Token,
    Turn,
)

_NAME = "anthropic"
_ANTHROPIC = "https://api.anthropic.com"
_MAX_TOKENS = 8192  # the API wants a number
_GROWING_FIELDS = ("text", "thinking", "signature", "partial_json")
_INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")

Json = dict[str, Any]


class AnthropicProvider:
    def __init__(self, config: ProviderConfig) -> None:
        self._model = config.model
        self._url = config.model.base_url or _ANTHROPIC
        # All of it is spelt out, or the SDK would send credentials that it finds on this machine.
        self._client = anthropic.AsyncAnthropic(
            base_url=self._url,
            api_key=config.api_key or "none",
            max_retries=0,
            http_client=anthropic.DefaultAsyncHttpxClient(follow_redirects=False),
        )

    async def stream(self, request: Request) -> AsyncGenerator[Delta, None]:
        reply = _Reply()
        with translating_errors(anthropic, self._url):
            events = await self._client.post(
                "/v1/messages",
                body=self._body(request),
                options={"timeout": timeout(request.connect_seconds)},
                cast_to=object,
                stream=True,
                stream_cls=anthropic.AsyncStream[Json],
            )
            async with events:
                async for event in events:
                    yield reply.add(event)
            yield reply.turn()

    def _body(self, request: Request) -> Json:
        body = {
            "model": self._model.name,
            "system": self._model.system_prompt or None,
            "messages": _messages(request.messages),
            "tools": [tool.for_anthropic() for tool in request.tools] or None,
            "stream": True,
            "temperature": self._model.temperature,
            "max_tokens": self._model.max_tokens or _MAX_TOKENS,
        }
        return {name: value for name, value in body.items() if value is not None}


def _messages(messages: Sequence[Message]) -> list[Json]:
    """Results are blocks of a user message, and all of one turn's go in the same one."""
    blocks = [(m["role"] == "assistant", block) for m in messages for block in _blocks(m)]
    return [
        {"role": "assistant" if is_assistant else "user", "content": [block for _, block in run]}
        for is_assistant, run in groupby(blocks, key=lambda pair: pair[0])
    ]


def _blocks(message: Message) -> Iterator[Json]:
    if message["role"] == "tool":
        yield {
            "type": "tool_result",
            "tool_use_id": message["call_id"],
            "content": message["content"],
            "is_error": message.get("is_error", False),
        }
        return
    yield from message.get("carry", {}).get(_NAME, ())
    if message["content"].strip():
        yield {"type": "text", "text": message["content"]}
    for call in message.get("calls", ()):
        arguments = json.loads(call["arguments"])
        yield {"type": "tool_use", "id": call["id"], "name": call["name"], "input": arguments}


class _Reply:
    """Puts a streamed reply together."""

    def __init__(self) -> None:
        self._blocks: dict[int, Json] = {}
        self._pieces: dict[tuple[int, str], list[str]] = {}
        self._usage: Json = {}
        self._stop_reason: str | None = None

    def add(self, event: Json) -> Delta:
        usage = event.get("usage") or event.get("message", {}).get("usage") or {}
        self._usage |= {name: count for name, count in usage.items() if count}
        delta = event.get("delta") or {}
        self._stop_reason = delta.get("stop_reason") or self._stop_reason
        if event["type"] == "content_block_start":
            self._blocks[event["index"]] = event["content_block"]
        for field in _GROWING_FIELDS:
            if text := delta.get(field):
                self._pieces.setdefault((event["index"], field), []).append(text)
                if field == "text":
                    return Token(text)
                return Thought(text) if field == "thinking" else len(text)
        return 0

    def turn(self) -> Turn:
        if self._stop_reason in (None, "refusal"):
            why = self._stop_reason or "the stream ended early"
            raise ModelError(f"the model did not finish its reply: {why}")
        for (index, field), pieces in self._pieces.items():
            self._blocks[index][field] = "".join(pieces)
        blocks = self._blocks.values()
        calls = [
            ModelCall(
                id=block["id"],
                name=block["name"],
                arguments=block.get("partial_json") or json.dumps(block.get("input") or {}),
            )
            for block in blocks
            if block["type"] == "tool_use"
        ]
        thinking = [block for block in blocks if block["type"].endswith("thinking")]
        return Turn(
            "".join(block["text"] for block in blocks if block["type"] == "text"),
            calls,
            sum(self._usage.get(name, 0) for name in _INPUT_COUNTS),
            self._usage.get("output_tokens", 0),
            is_cut_off=self._stop_reason in ("max_tokens", "model_context_window_exceeded"),
            carry={_NAME: thinking} if thinking else {},
        )
