"""Any server that speaks OpenAI's chat completions: llama.cpp, Ollama, vLLM, DeepSeek and more."""

import json
from collections.abc import AsyncGenerator, Iterator
from typing import Any

import openai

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

_NAME = "openai"
_OPENAI = "https://api.openai.com/v1"

Json = dict[str, Any]


class OpenAIProvider:
    def __init__(self, config: ProviderConfig) -> None:
        self._model = config.model
        self._url = (config.model.base_url or _OPENAI).rstrip("/")
        # All of it is spelt out, or the SDK would send OPENAI_API_KEY to whichever server this is.
        self._client = openai.AsyncOpenAI(
            base_url=self._url,
            api_key=config.api_key or "none",
            max_retries=0,
            default_headers={"OpenAI-Organization": openai.omit, "OpenAI-Project": openai.omit},  # type: ignore[dict-item]
            http_client=openai.DefaultAsyncHttpxClient(follow_redirects=False),
        )

    async def stream(self, request: Request) -> AsyncGenerator[Delta, None]:
        reply = _Reply()
        with translating_errors(openai, self._url):
            # Chunks stay plain JSON: compatible servers bend the SDK's types, and add fields.
            chunks = await self._client.post(
                "/chat/completions",
                body=self._body(request),
                options={"timeout": timeout(request.connect_seconds)},
                cast_to=object,
                stream=True,
                stream_cls=openai.AsyncStream[Json],
            )
            async with chunks:
                async for chunk in chunks:
                    for delta in reply.add(chunk):
                        yield delta
        yield reply.turn()

    def _body(self, request: Request) -> Json:
        model = self._model
        system = [{"role": "system", "content": model.system_prompt}] if model.system_prompt else []
        body = {
            "model": model.name,
            "messages": [*system, *map(_message, request.messages)],
            "tools": [tool.for_openai() for tool in request.tools] or None,
            "stream": True,
            "stream_options": {"include_usage": True},
            "temperature": model.temperature,
            "max_completion_tokens" if self._url == _OPENAI else "max_tokens": model.max_tokens,
        }
        return {name: value for name, value in body.items() if value is not None}


def _message(message: Message) -> Json:
    sent: Json = {"role": message["role"], "content": message["content"]}
    if message["role"] == "tool":
        sent["tool_call_id"] = message["call_id"]
    if message.get("calls"):
        sent["tool_calls"] = [
            {
                "id": call["id"],
                "type": "function",
                "function": {"name": call["name"], "arguments": call["arguments"]},
                **call.get("carry", {}).get(_NAME, {}),
            }
            for call in message["calls"]
        ]
    return sent | message.get("carry", {}).get(_NAME, {})  # type: ignore[no-any-return]


class _Reply:
    """Puts a streamed reply together."""

    def __init__(self) -> None:
        self._content: list[str] = []
        self._reasoning: list[str] = []
        self._extra: Json = {}
        self._calls: list[tuple[ModelCall, list[str]]] = []
        self._by_index: dict[object, tuple[ModelCall, list[str]]] = {}
        self._usage: Json = {}
        self._finish_reason: str | None = None

    def add(self, chunk: Json) -> Iterator[Delta]:
        self._usage = chunk.get("usage") or self._usage
        choice = (chunk.get("choices") or [{}])[0]
        self._finish_reason = choice.get("finish_reason") or self._finish_reason
        delta = choice.get("delta") or {}
        self._extra |= _extra_content(delta)
        if reasoning := delta.get("reasoning_content"):
            self._reasoning.append(reasoning)
        if thought := reasoning or delta.get("reasoning"):
            yield Thought(str(thought))
        if text := delta.get("content") or delta.get("refusal"):
            self._content.append(str(text))
            yield Token(str(text))
        yield sum(self._add_call(piece) for piece in delta.get("tool_calls") or ())

    def turn(self) -> Turn:
        if self._finish_reason in (None, "error", "content_filter"):
            why = self._finish_reason or "the stream ended early, or is no stream of completions"
            raise ModelError(f"the model did not finish its reply: {why}")
        carry = self._extra | (
            {"reasoning_content": "".join(self._reasoning)} if self._reasoning else {}
        )
        return Turn(
            "".join(self._content),
            [call | {"arguments": "".join(pieces)} for call, pieces in self._calls],
            int(self._usage.get("prompt_tokens") or 0),
            int(self._usage.get("completion_tokens") or 0),
            is_cut_off=self._finish_reason == "length",
            carry={_NAME: carry} if carry else {},
        )

    def _add_call(self, piece: Json) -> int:
        function = piece.get("function") or {}
        call_id, name = str(piece.get("id") or ""), str(function.get("name") or "")
        known = self._by_index.get(piece.get("index"))
        if known is None or _begins_another(*known, call_id, name, bool(function.get("arguments"))):
            known = self._by_index[piece.get("index")] = ModelCall(id="", name="", arguments=""), []
            self._calls.append(known)
        call, pieces = known
        call["id"], call["name"] = call["id"] or call_id, call["name"] or name
        if extra := _extra_content(piece):
            call["carry"] = {_NAME: extra}
        arguments = function.get("arguments")
        text = (
            arguments if isinstance(arguments, str) else json.dumps(arguments) if arguments else ""
        )
        pieces.append(text)
        return len(text) + len(name)


def _begins_another(
    call: ModelCall, pieces: list[str], call_id: str, name: str, has_arguments: bool
) -> bool:
    """Some servers give no index, or 0 to every call; some repeat the name in every piece."""
    if not name or not call["name"]:
        return False
    if name != call["name"] or (call_id and call["id"] and call_id != call["id"]):
        return True
    if not pieces[-1].rstrip().endswith("}"):
        return False
    try:
        json.loads("".join(pieces))
    except ValueError:
        return False
    return has_arguments or not call_id


def _extra_content(holder: Json) -> Json:
    return {"extra_content": holder["extra_content"]} if holder.get("extra_content") else {}
