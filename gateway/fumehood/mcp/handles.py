"""How a model is told of its workspace's handle, where the protocol carries no session."""

import json

from .terms import Json


def parameter_for(tools: list[Json]) -> str:
    """A name that no tool's schema has anywhere, so that no argument is taken from a tool."""
    name, text = "fumehood_workspace", json.dumps([tool["parameters"] for tool in tools])
    while f'"{name}"' in text:
        name += "_"
    return name


def with_parameter(tool: Json, parameter: str, retention_days: float) -> Json:
    schema = tool["parameters"]
    description = (
        "The workspace handle that an earlier result gave. Give it in every call, to keep your "
        "files. Without it, the call gets a new, empty workspace, and the result gives its handle. "
        f"A workspace expires after {retention_days:g} days without a call."
    )
    added = {parameter: {"type": "string", "description": description}}
    return tool | {"parameters": schema | {"properties": schema.get("properties", {}) | added}}


def announce(parameter: str, handle: str) -> str:
    return (
        f"[This call gave no {parameter}, so it got a new, empty workspace. To go on with its "
        f'files, give "{parameter}": "{handle}" in each later call, of any tool.]'
    )


def refuse(parameter: str) -> str:
    return (
        f"{parameter}: there is no such workspace, or it has expired, so nothing was run. Give the "
        f"handle exactly as a result gave it, or leave {parameter} out for a new, empty workspace."
    )
