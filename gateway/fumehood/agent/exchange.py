"""One request to the model: on record, streamed, timed, and retried where that is safe."""

import asyncio
import json
import re
import time
from contextlib import aclosing
from dataclasses import asdict

from ..errors import GatewayError
from ..models import (
    ConnectTimeoutError,
    ModelError,
    Provider,
    ProviderConfig,
    Request,
    Thought,
    Token,
    Turn,
)
from ..tasks.task import Task
from ..text import clip, well_formed
from .conversation import Conversation

_RETRY_SECONDS = (0.5, 2, 5)
_MAX_REPLY_CHARACTERS = 32 << 20
_PIECE_OVERHEAD = 100
_TOO_LONG = re.compile(r"context[ _](length|size|window)|too long|too many tokens", re.IGNORECASE)


async def ask_model(
    task: Task, conversation: Conversation, config: ProviderConfig, provider: Provider
) -> Turn:
    """A request runs no tool, so it can be repeated until the caller has heard some of a reply."""
    waits = iter(_RETRY_SECONDS)
    while True:
        task.deadline.check()
        available = task.services.rules.current().tools
        tools = [available[name] for name in task.plan.tools if name in available]
        request = Request(conversation.shown(tools), tools, task.plan.timeouts.connect_ms / 1000)
        exchange = _Exchange(task, config)
        try:
            return await exchange.run(provider, request)
        except ModelError as error:
            wait = None if exchange.has_spoken else next(waits, None)
            if wait and not error.may_pass and _TOO_LONG.search(str(error)):
                conversation.tighten()
            elif wait and error.may_pass and max(wait, error.retry_after) < task.deadline.remaining:
                await asyncio.sleep(max(wait, error.retry_after))
            else:
                message = clip(config.without_key(str(error)), 1000)
                raise GatewayError("model_error", well_formed(message)) from None


class _Exchange:
    def __init__(self, task: Task, config: ProviderConfig) -> None:
        self.has_spoken = False
        self._task = task
        self._model = {"provider": config.model.provider, "model": config.model.name}

    async def run(self, provider: Provider, request: Request) -> Turn:
        task, began, status, tokens = self._task, time.perf_counter(), "error", {}
        task.record("model.requested", **self._model, messages=len(request.messages))
        try:
            await task.commit()
            turn = await self._listen(provider, request)
            tokens = {"input_tokens": turn.input_tokens, "output_tokens": turn.output_tokens}
            self._count(turn)
            status = "ok"
            return turn
        finally:
            duration_ms = round((time.perf_counter() - began) * 1000, 1)
            task.record(
                "model.finished", **self._model, status=status, duration_ms=duration_ms, **tokens
            )

    async def _listen(self, provider: Provider, request: Request) -> Turn:
        task, timeouts, characters = self._task, self._task.plan.timeouts, 0
        loop = asyncio.get_running_loop()

        def next_alarm(seconds: float) -> float:
            return loop.time() + min(seconds, task.deadline.remaining)

        try:
            async with (
                asyncio.timeout_at(next_alarm(timeouts.idle_ms / 1000)) as alarm,
                aclosing(provider.stream(request)) as deltas,
            ):
                async for delta in deltas:
                    if isinstance(delta, Turn):
                        return _mended(delta)
                    if isinstance(delta, Token | Thought):
                        self.has_spoken = True
                        task.tell(
                            "token" if isinstance(delta, Token) else "thought",
                            {"text": well_formed(delta.text)},
                        )
                    characters += _PIECE_OVERHEAD + (
                        delta if isinstance(delta, int) else len(delta.text)
                    )
                    if characters > _MAX_REPLY_CHARACTERS:
                        raise ModelError("the model's reply has no end; set model.max_tokens")
                    alarm.reschedule(next_alarm(timeouts.idle_ms / 1000))
        except ConnectTimeoutError as error:
            message = f"{error} within timeouts.connect_ms of {timeouts.connect_ms / 1000:g} s"
            raise GatewayError("timeout", message, "connect") from None
        except TimeoutError:
            task.deadline.check()
            message = f"the model was silent for timeouts.idle_ms of {timeouts.idle_ms / 1000:g} s"
            raise GatewayError("timeout", message, "idle") from None
        raise ModelError("the provider ended its stream without a turn")

    def _count(self, turn: Turn) -> None:
        usage = self._task.usage
        if turn.input_tokens or turn.output_tokens:
            usage["input_tokens"] = usage.get("input_tokens", 0) + turn.input_tokens
            usage["output_tokens"] = usage.get("output_tokens", 0) + turn.output_tokens
            usage["total_tokens"] = usage["input_tokens"] + usage["output_tokens"]


def _mended(turn: Turn) -> Turn:
    return Turn(**json.loads(well_formed(json.dumps(asdict(turn), ensure_ascii=False))))
