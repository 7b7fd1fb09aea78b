"""Checks one rule, for all that Cedar would refuse and for what it would let pass in silence."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, get_args
from urllib.parse import urlsplit

import cedarpy

from ..egress.hosts import split_authority
from ..identity import Role
from ..text import nearest
from .locating import first_mention, locate, locate_syntax_error
from .source import PolicyError, Statement, quote

_ANNOTATIONS = ("id", "approval", "reason")


@dataclass(frozen=True)
class Rule:
    id: str
    approval: str | None
    reason: str | None
    line: int
    text: str


class Checker:
    def __init__(self, schema: dict[str, Any]) -> None:
        self.schema = cedarpy.Schema.from_json_str(json.dumps(schema))
        self._fields = {name for fields in _find(schema, "attributes") for name in fields}
        self._actions = set(schema[""]["actions"])

    def check(self, statement: Statement) -> Rule:
        parsed = parse(statement)
        for message, offset in self._faults(statement.text, parsed):
            raise PolicyError([statement.problem(message, offset)])
        notes = {name: text or "" for name, text in parsed.get("annotations", {}).items()}
        name = notes.get("id") or f"{statement.file.rpartition('/')[2]}:{statement.line}"
        return Rule(
            name, notes.get("approval"), notes.get("reason"), statement.line, statement.text
        )

    def _faults(self, text: str, parsed: dict[str, Any]) -> Iterator[tuple[str, int]]:
        """Each with its offset in the text."""
        for name in parsed.get("annotations", {}):
            if name not in _ANNOTATIONS:
                message = f"@{name} is not an annotation{nearest(name, _ANNOTATIONS)}"
                yield message, first_mention(text, name, after="@")
        if "approval" in parsed.get("annotations", {}) and parsed["effect"] == "forbid":
            message = "@approval belongs on a permit; nothing gets past a forbid"
            yield message, first_mention(text, "approval", after="@")
        for error in self._validate(text):
            word = "".join(re.findall(r'`[^`]*?(\w+)"?`', error)[:1])
            known = self._actions if error.startswith("unrecognized") else self._fields
            hint = nearest(word, known) if word and word not in known else ""
            yield error + hint, locate(text, error, self._validate)
        # Cedar takes a misspelt name after `has`, or a misspelt role, as false, and goes on.
        for test in _find(parsed, "has"):
            if isinstance(name := test.get("attr"), str) and name not in self._fields:
                message = f"no tool has a field `{name}`{nearest(name, self._fields)}"
                yield message, first_mention(text, name, after="has")
        for entity in (*_find(parsed, "entity"), *_find(parsed, "__entity")):
            if entity.get("type") == "Host" and not _is_bare_host(host := entity["id"]):
                yield _explain_host(host), first_mention(text, host, after=":")
            if entity.get("type") == "Role" and (role := entity["id"]) not in get_args(Role):
                message = f"there is no role `{role}`{nearest(role, get_args(Role))}"
                yield message, first_mention(text, role, after=":")

    def _validate(self, text: str) -> list[str]:
        errors = cedarpy.validate_policies(text, self.schema).errors
        return [error.error.removeprefix("for policy `policy0`, ") for error in errors]


def _is_bare_host(text: str) -> bool:
    try:
        return _spell_host(text) == text
    except ValueError:
        return False


def _spell_host(text: str) -> str:
    return split_authority(f"[{text}]" if text.count(":") > 1 else text)[0]


def _explain_host(text: str) -> str:
    message = f"`{text}` matches nothing: a Host is one name in lower case"
    message += ", with no scheme, port, path or wildcard"
    with suppress(ValueError):
        name = (urlsplit(text).hostname or "") if "://" in text else text.partition("/")[0]
        message += f"; write Host::{quote(_spell_host(name))}"
    return message


def parse(statement: Statement) -> dict[str, Any]:
    """The rule in Cedar's JSON form."""
    try:
        parsed = json.loads(cedarpy.policies_to_json_str(statement.text))
    except RecursionError:
        raise PolicyError([statement.problem("the rule is too long; split it")]) from None
    except ValueError as error:
        problem = statement.problem(*locate_syntax_error(statement.text, str(error)))
        raise PolicyError([problem]) from None
    if parsed["templates"]:
        slot = first_mention(statement.text, "?", after="=")
        raise PolicyError([statement.problem("a rule cannot have a slot such as ?principal", slot)])
    return dict(parsed["staticPolicies"]["policy0"])


def _find(tree: Any, name: str) -> Iterator[Any]:
    """The object under each key `name`, at any depth."""
    pending = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            if isinstance(node.get(name), dict):
                yield node[name]
            pending += node.values()
        elif isinstance(node, list):
            pending += node
