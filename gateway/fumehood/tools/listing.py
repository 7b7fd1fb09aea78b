"""The tools, in the shapes that callers and model APIs take."""

from collections.abc import Iterable
from typing import Any, Literal

from .tool import Tool

Format = Literal["fumehood", "openai", "anthropic"]


def list_tools(tools: Iterable[Tool], format: Format = "fumehood") -> list[dict[str, Any]]:
    if format == "fumehood":
        return [tool.for_openai()["function"] | {"plugin": tool.plugin} for tool in tools]
    return [tool.for_openai() if format == "openai" else tool.for_anthropic() for tool in tools]
