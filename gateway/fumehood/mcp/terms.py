from dataclasses import dataclass
from typing import Any

from ..errors import GatewayError
from ..text import clip, nearest

Json = dict[str, Any]


@dataclass(frozen=True)
class Terms:
    """What each call of an MCP client gets. They come from flags or a URL, never from the model."""

    tools: list[str]
    hosts: list[str]
    secrets: list[str]
    image: str
    timeout_seconds: float | None

    def task(self, tool: str, arguments: Json, session_id: str) -> Json:
        milliseconds = self.timeout_seconds and round(self.timeout_seconds * 1000)
        return {
            "calls": [{"name": tool, "arguments": arguments}],
            "tools": self.tools,
            "session_id": session_id,
            "secrets": self.secrets,
            "sandbox": {"image": self.image, "http_allowlist": self.hosts},
            "timeouts": {"tool_ms": milliseconds, "total_ms": milliseconds},
        }

    def check(self, known: list[str], how_to_name: str) -> None:
        """A client that would see no tool, or miss one, is told why at once."""
        if not self.tools:
            problem = f"name each tool that the model may use, as in {how_to_name}"
            raise GatewayError("invalid_request", f"{problem}; there are {', '.join(known)}")
        for name in set(self.tools) - set(known):
            problem = f"there is no tool {clip(name, 128)}{nearest(name, known)}"
            raise GatewayError("invalid_request", problem)
