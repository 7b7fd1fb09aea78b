from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fumehood_sandbox import Work

Arguments = dict[str, Any]


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    schema: dict[str, Any]
    """The JSON Schema of its arguments."""
    parse: Callable[[Arguments], Arguments]
    """Validates and normalises, or raises `ValueError`. The policy and `work` get this result."""
    work: Callable[[Arguments, Mapping[str, str]], Work]
    """What the container is to do, given the arguments and the task's `env`."""
    plugin: str | None = None
    hosts: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()
    """A plugin's hosts and secrets join the task's, for this tool's calls."""
    accepts: Callable[[Sequence[str], Any], bool] = lambda path, value: True
    """Whether a plugin's schema allows this value for the argument at this path."""

    def for_openai(self) -> dict[str, Any]:
        function = {"name": self.name, "description": self.description, "parameters": self.schema}
        return {"type": "function", "function": function}

    def for_anthropic(self) -> dict[str, Any]:
        return {"name": self.name, "description": self.description, "input_schema": self.schema}
