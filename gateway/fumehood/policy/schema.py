"""The Cedar schema, generated from the tools, and the context that goes with it."""

import shlex
from collections.abc import Iterable
from typing import Any

from ..tools import Arguments, Tool
from .values import LONG, STRING, CedarType, Schema, cedar_type, cedar_value, record

GROUPS = ("call", "builtin")

_STRINGS: CedarType = {"type": "Set", "element": STRING}


def build(tools: Iterable[Tool]) -> dict[str, Any]:
    entities = {
        "Role": {},
        "Key": {"memberOfTypes": ["Role"]},
        "Image": {},
        "Host": {},
        "Secret": {},
    }
    actions: dict[str, Any] = {group: {} for group in GROUPS}
    request = dict.fromkeys(("scheme", "method", "path", "query", "tool"), STRING)
    actions["connect"] = _applies_to("Host", record(**request, port=LONG, secrets=_STRINGS))
    actions["use_secret"] = _applies_to("Secret", record(tool=STRING))
    for tool in tools:
        fields = {"args": cedar_type(_visible(tool)), "scope": STRING, "env": _STRINGS}
        if tool.name == "run_command":
            fields |= {"program": STRING, "command_line": STRING}
        actions[tool.name] = {
            "memberOf": [{"id": group} for group in GROUPS[: 1 if tool.plugin else 2]],
            **_applies_to("Image", record(**fields)),
        }
    return {"": {"entityTypes": entities, "actions": actions}}


def _applies_to(resource: str, context: CedarType) -> dict[str, Any]:
    return {
        "appliesTo": {"principalTypes": ["Key"], "resourceTypes": [resource], "context": context}
    }


def context(tool: Tool, arguments: Arguments, scope: str, env: Iterable[str]) -> dict[str, Any]:
    fields = {"args": cedar_value(_visible(tool), arguments), "scope": scope, "env": list(env)}
    if tool.name == "run_command":
        fields |= {"program": arguments["argv"][0], "command_line": shlex.join(arguments["argv"])}
    return fields


def always_given(tool: Tool) -> list[str]:
    """The arguments that a rule can read without `has`."""
    return [
        name for name, kind in cedar_type(_visible(tool))["attributes"].items() if kind["required"]
    ]


def _visible(tool: Tool) -> Schema:
    fields = dict(tool.schema.get("properties", {}))
    if tool.name == "run_command":
        del fields["argv"]
    return {**tool.schema, "properties": fields}
