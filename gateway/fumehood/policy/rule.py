"""Checks one rule, for all that Cedar would refuse and for what it would let pass in silence."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, get_args

import cedarpy

from ..egress.hosts import split_authority
from ..identity import Role
from ..text import nearest
from .source import PolicyError, Statement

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
        parsed = _parse(statement)
        if problems := [
            statement.problem(message, _first_mention(statement.text, word))
            for message, word in self._faults(statement, parsed)
        ]:
            raise PolicyError(problems[:1])
        notes = {name: text or "" for name, text in parsed.get("annotations", {}).items()}
        name = notes.get("id") or f"{statement.file.rpartition('/')[2]}:{statement.line}"
        return Rule(
            name, notes.get("approval"), notes.get("reason"), statement.line, statement.text
        )

    def _faults(self, statement: Statement, parsed: dict[str, Any]) -> Iterator[tuple[str, str]]:
        """Each with the word at fault."""
        for name in parsed.get("annotations", {}):
            if name not in _ANNOTATIONS:
                yield f"@{name} is not an annotation{nearest(name, _ANNOTATIONS)}", name
        if "approval" in parsed.get("annotations", {}) and parsed["effect"] == "forbid":
            yield "@approval belongs on a permit; nothing gets past a forbid", "approval"
        for error in cedarpy.validate_policies(statement.text, self.schema).errors:
            message = error.error.removeprefix("for policy `policy0`, ")
            word = "".join(re.findall(r'`[^`]*?(\w+)"?`', message)[:1])
            known = self._actions if message.startswith("unrecognized") else self._fields
            yield message + (nearest(word, known) if word and word not in known else ""), word
        # Cedar takes a misspelt name after `has`, or a misspelt role, as false, and goes on.
        for test in _find(parsed, "has"):
            if isinstance(name := test.get("attr"), str) and name not in self._fields:
                yield f"no tool has a field `{name}`{nearest(name, self._fields)}", name
        for entity in (*_find(parsed, "entity"), *_find(parsed, "__entity")):
            if entity.get("type") == "Host" and not _is_bare_host(host := entity["id"]):
                yield (
                    f"`{host}` matches nothing: a Host is one name in lower case, with no port",
                    host,
                )
            if entity.get("type") == "Role" and (role := entity["id"]) not in get_args(Role):
                yield f"there is no role `{role}`{nearest(role, get_args(Role))}", role


def _is_bare_host(text: str) -> bool:
    try:
        return split_authority(f"[{text}]" if text.count(":") > 1 else text) == (text, None)
    except ValueError:
        return False


def _parse(statement: Statement) -> dict[str, Any]:
    try:
        parsed = json.loads(cedarpy.policies_to_json_str(statement.text))
    except RecursionError:
        raise PolicyError([statement.problem("the rule is too long; split it")]) from None
    except ValueError as error:
        message = str(error).replace("end of input", "end; does the rule lack its `;`?")
        raise PolicyError([statement.problem(message, _offset_of(statement, str(error)))]) from None
    if parsed["templates"]:
        raise PolicyError([statement.problem("a rule cannot have a slot such as ?principal")])
    return dict(parsed["staticPolicies"]["policy0"])


def _offset_of(statement: Statement, error: str) -> int:
    """The first line at which the text so far gives the same error."""
    if "end of input" in error:
        return len(statement.text.rstrip())
    for line in list(re.finditer(r".+", statement.text))[:200]:
        try:
            cedarpy.PolicySet.from_str(statement.text[: line.end()])
        except ValueError as earlier:
            if str(earlier) == error:
                return line.start()
    return 0


def _first_mention(text: str, word: str) -> int:
    match = re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text)
    return match.start() if match and word else 0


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
