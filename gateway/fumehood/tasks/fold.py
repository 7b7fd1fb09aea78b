from collections.abc import Iterable
from typing import Any

from ..text import clip

_DETAIL_LENGTH = 2000


def fold(events: Iterable[tuple[int, str, Any]]) -> dict[str, Any]:
    """A task's events as one `RunBody`, which is what `/run` answers."""
    body: dict[str, Any] = {"final": None, "steps": [], "calls": []}
    for _, kind, data in events:
        if kind == "tool_call":
            call = f"{data['name']}({clip(repr(data['arguments']), _DETAIL_LENGTH)})"
        elif kind == "tool_result":
            body["calls"].append(data)
        elif kind == "step" and data["kind"] == "tool_call":
            detail = f"{call} -> {clip(body['calls'][-1]['result'], _DETAIL_LENGTH)}"
            body["steps"].append(data | {"detail": detail})
        elif kind == "step":
            body["steps"].append(data | {"detail": ""})
        elif kind == "final":
            body |= data
            body["final"] = body["steps"][-1]["detail"] = body.pop("content")
        elif kind == "error":
            body |= data
            body["error"] = {n: body.pop(n) for n in ("code", "message", "stage") if n in body}
    return body
