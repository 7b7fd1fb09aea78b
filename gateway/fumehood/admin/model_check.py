"""Asks the configured model for a word, as a task would, and says how that went."""

import asyncio
import time
from contextlib import aclosing
from typing import Any

from ..errors import GatewayError
from ..identity import Caller
from ..models import ModelError, Request, Thought, Token, Turn
from ..services import Services
from ..text import clip

_QUESTION = "Reply with the one word: ready"


async def check_model(services: Services, caller: Caller) -> dict[str, Any]:
    """It hangs up at the first word, and none of the reply is passed on."""
    caller.require("admin")
    config, provider = await services.models.current()
    model = {"provider": config.model.provider, "model": config.model.name}
    await services.log.record("model.checked", caller.actor, model)
    timeouts, began = services.settings.current.timeouts, time.perf_counter()
    request = Request([{"role": "user", "content": _QUESTION}], [], timeouts.connect_ms / 1000)
    try:
        async with (
            asyncio.timeout(timeouts.idle_ms / 1000),
            aclosing(provider.stream(request)) as deltas,
        ):
            async for delta in deltas:
                if isinstance(delta, Token | Thought | Turn):
                    return model | {"duration_ms": (time.perf_counter() - began) * 1000}
        problem = "the model's reply was empty"
    except TimeoutError:
        problem = f"the model was silent for timeouts.idle_ms of {timeouts.idle_ms / 1000:g} s"
    except ModelError as error:
        problem = config.without_key(str(error))
    raise GatewayError("model_error", clip(problem, 1000))
