"""Reads the JSON form that Cedar's parser gives for a rule."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from .locating import first_mention
from .rule import parse
from .source import Statement, tokens

Node = dict[str, Any]
Path = tuple[str, ...]


@dataclass(frozen=True)
class Entity:
    type: str
    id: str


def split(node: Node) -> tuple[str, Any]:
    """The operator, and its operands."""
    return next(iter(node.items()))


def conditions(rule: Node) -> list[Node]:
    """All that must be true for the rule to match. The scope is written as expressions too."""
    found: list[Node] = []
    for name in ("action", "principal", "resource"):
        scope, variable = rule[name], {"Var": name}
        if "entity_type" in scope:
            found.append({"is": {"left": variable, "entity_type": scope["entity_type"]}})
            scope = {"op": "in", **scope.get("in", {})}
        if entities := [scope["entity"]] if "entity" in scope else scope.get("entities"):
            right = {"Set": [{"Value": {"__entity": entity}} for entity in entities]}
            found.append({scope["op"]: {"left": variable, "right": right}})
    for condition in rule["conditions"]:
        body = condition["body"]
        found.append(body if condition["kind"] == "when" else {"!": {"arg": body}})
    return found


def chain(nodes: list[Node], operator: str) -> list[Node]:
    """The operands of `a && b && c`, in order."""
    found, pending = [], nodes[::-1]
    while pending:
        if operator in (node := pending.pop()):
            pending += [node[operator]["right"], node[operator]["left"]]
        else:
            found.append(node)
    return found


def path_of(node: Node) -> Path | None:
    """Such as `context.args.path`, or `principal`."""
    names: list[str] = []
    while "." in node:
        names.insert(0, node["."]["attr"])
        node = node["."]["left"]
    return (node["Var"], *names) if "Var" in node else None


def members(node: Node) -> list[Node]:
    """Those of a set, or else the value itself."""
    return list(node.get("Set", [node]))


def literal_of(node: Node) -> Entity | str | int | None:
    value = node.get("Value")
    return Entity(**value["__entity"]) if isinstance(value, dict) else value


def pattern_of(like: Node) -> list[str]:
    """The text between the wildcards."""
    parts: list[list[str]] = [[]]
    for element in like["pattern"]:
        if element == "Wildcard":
            parts.append([])
        else:
            parts[-1].append(element["Literal"])
    return list(map("".join, parts))


class Positions:
    """Where the nodes of a rule are in its text.

    Cedar keeps no positions. So each literal in the text is replaced with its own offset, and that
    text is parsed: the tree has the same shape, with an offset at each literal.
    """

    def __init__(self, statement: Statement, nodes: list[Node]) -> None:
        self._text = statement.text
        pieces, end = [], 0
        for token in tokens(self._text):
            if token[0].startswith('"') or token[0].isdigit():
                mark = str(token.start()) if token[0].isdigit() else f'"{token.start()}"'
                pieces += [self._text[end : token.start()], mark]
                end = token.end()
        marked = conditions(parse(replace(statement, text="".join(pieces) + self._text[end:])))
        self._twins = dict(zip(map(id, _nodes(nodes)), _nodes(marked), strict=False))

    def of(self, node: Node) -> int:
        twin = self._twins.get(id(node), {})
        operator, operands = split(node)
        if operator in ("has", "is"):
            word = operands.get("attr") or operands["entity_type"]
            return first_mention(self._text, str(word), after=operator)
        if "like" in twin:
            return int(pattern_of(twin["like"])[0])
        literals = [each["Value"] for each in _nodes([twin]) if "Value" in each]
        return int(match[0]) if (match := re.search(r"\d+", json.dumps(literals))) else 0


def _nodes(start: list[Any]) -> Iterator[Node]:
    pending = list(start)
    while pending:
        if isinstance(node := pending.pop(), dict):
            yield node
            pending += [inner for name, inner in node.items() if name != "pattern"]
        elif isinstance(node, list):
            pending += node
