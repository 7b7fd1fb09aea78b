"""Plays turns from the file that `model.name` names, to try policies and tools with no model."""

import json
import re
from collections.abc import AsyncGenerator
from itertools import takewhile
from typing import Any, Literal

from pydantic import ValidationError

from ..parsing import Strict, explain, parse_json
from .protocol import Delta, ModelCall, ModelError, ProviderConfig, Request, Thought, Token, Turn

_MAX_BYTES = 16 << 20


class _Call(Strict):
    name: str
    arguments: dict[str, Any] = {}


class _Turn(Strict):
    thought: str = ""
    text: str = ""
    calls: list[_Call] = []


class _Script(Strict):
    version: Literal[1] = 1
    turns: list[_Turn]


class ScriptedProvider:
    """Each task starts at the first turn."""

    def __init__(self, config: ProviderConfig) -> None:
        self._path = config.data_directory / str(config.model.name)

    async def stream(self, request: Request) -> AsyncGenerator[Delta, None]:
        turns = self._read().turns
        since_input = takewhile(lambda m: m["role"] != "user", reversed(request.messages))
        played = sum(message["role"] == "assistant" for message in since_input)
        if played >= len(turns):
            raise ModelError(
                f"{self._path} has no turn {played + 1}; end it with one that has no calls"
            )
        turn = turns[played]
        if turn.thought:
            yield Thought(turn.thought)
        for word in re.findall(r"\s*\S+|\s+", turn.text):
            yield Token(word)
        calls = [
            ModelCall(id="", name=c.name, arguments=json.dumps(c.arguments)) for c in turn.calls
        ]
        yield Turn(turn.text, calls)

    def _read(self) -> _Script:
        try:
            with self._path.open("rb") as file:
                return _Script.model_validate(parse_json(file.read(_MAX_BYTES)))
        except OSError as error:
            hint = "model.name is an absolute path, or one within the data directory"
            raise ModelError(f"cannot read {self._path}: {error.strerror}; {hint}") from None
        except ValidationError as error:
            raise ModelError(f"{self._path}: {explain(_Script, error)}") from None
        except ValueError as error:
            raise ModelError(f"{self._path} is not JSON in UTF-8: {error}") from None
