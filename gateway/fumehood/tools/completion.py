"""Makes a plugin's arguments into the value that both the policy and the handler get.

Null means that an argument is left out, unless its schema names null as a value. What is left out
gets its default. Both hold at any depth.
"""

import re
from collections.abc import Container, Iterator
from typing import Any

from .subschema import UNIONS, Subschema, reachable

_LEADING_ON = {"$ref", "allOf", *UNIONS, "then", "else"}


def complete(schema: Subschema, value: Any) -> Any:
    return _complete([schema], [schema], value, is_record=True)


def _means_left_out(schema: Subschema) -> bool:
    """Whether null does. Some models send it for each argument that they do not want."""
    parts = [part.keywords for part in reachable([schema], Subschema.joined_or_chosen)]
    is_named = any(
        "null" in part.get("type", ()) or None in part.get("enum", [part.get("const", "")])
        for part in parts
    )
    return not is_named or bool(schema.refusal(None))


def _complete(
    certain: list[Subschema], possible: list[Subschema], value: Any, is_record: bool = False
) -> Any:
    """The value must meet the `certain` schemas. Within a union, it may meet the `possible` ones.

    With `is_record`, rules see the fields that the first schema declares, and their defaults.
    """
    if not possible or not _may_change(value):
        return value
    if any(schema.keywords.keys() & _LEADING_ON for schema in possible):
        certain, possible = _expand(certain, possible, value)
    if isinstance(value, float):
        return int(value) if any(_types(schema) == ["integer"] for schema in certain) else value
    if isinstance(value, list):
        return [
            _complete(_items(certain, index), _items(possible, index), item)
            if _may_change(item)
            else item
            for index, item in enumerate(value)
        ]
    given = {
        name: item
        for name, item in value.items()
        if item is not None or _keeps_null(certain, possible, name)
    }
    seen = certain[0].keywords.get("properties", {}) if is_record else {}
    return {
        name: _complete(_members(certain, name), _members(possible, name), item, name in seen)
        if _may_change(item)
        else item
        for name, item in (dict(_defaults(certain, given, seen)) | given).items()
    }


def _may_change(value: Any) -> bool:
    """JSON Schema counts 2.0 as an integer, and the handler then gets 2."""
    return isinstance(value, dict | list) or (isinstance(value, float) and value.is_integer())


def _expand(
    certain: list[Subschema], possible: list[Subschema], value: Any
) -> tuple[list[Subschema], list[Subschema]]:
    """Adds the schemas that references and unions bring in for this value."""

    def branches(schema: Subschema) -> list[list[Subschema]]:
        return [[each for each in schema.under(name) if _may_fit(each, value)] for name in UNIONS]

    def certainly(schema: Subschema) -> list[Subschema]:
        return [*schema.joined(), *(each[0] for each in branches(schema) if len(each) == 1)]

    def possibly(schema: Subschema) -> list[Subschema]:
        chosen = [branch for union in branches(schema) for branch in union]
        return [*schema.joined(), *chosen, *schema.under("then", "else")]

    return reachable(certain, certainly), reachable(possible, possibly)


def _keeps_null(certain: list[Subschema], possible: list[Subschema], name: str) -> bool:
    if not any(name in schema.keywords.get("properties", ()) for schema in possible):
        return not any(schema.is_closed() for schema in certain)  # in a free object, it is data
    fields = _members(possible, name)
    if any(name in schema.listed("required") for schema in possible):
        return not all(field.refusal(None) for field in fields)
    return not all(map(_means_left_out, fields))


def _defaults(
    schemas: list[Subschema], given: Container[str], seen: Container[str]
) -> Iterator[tuple[str, Any]]:
    """A default that its schema refuses is skipped, unless rules would take it for the value."""
    for schema in reversed(schemas):  # so that the outermost wins
        for name, field in schema.keywords.get("properties", {}).items():
            if name in given or not isinstance(field, dict) or "default" not in field:
                continue
            default = field["default"]
            if (name in seen and default is not None) or not schema.inner(field).refusal(default):
                yield name, default


def _may_fit(branch: Subschema, value: Any) -> bool:
    """Looks just at the type and at the tags. To validate each branch would cost too much."""
    for schema in reachable([branch], Subschema.joined):
        if (kinds := schema.listed("type")) and schema.inner({"type": kinds}).refusal(value):
            return False
        for name, field in schema.fields().items() if isinstance(value, dict) else ():
            is_tag = "const" in field.keywords or "enum" in field.keywords
            if is_tag and value.get(name) is not None and field.refusal(value[name]):
                return False
            is_needed = name in schema.listed("required") and "default" not in field.keywords
            if is_needed and name not in value:
                return False
    return True


def _types(schema: Subschema) -> list[Any]:
    return [kind for kind in schema.listed("type") if kind != "null"]


def _members(schemas: list[Subschema], name: str) -> list[Subschema]:
    """The schemas of one field of an object."""
    found = []
    for schema in schemas:
        patterns = schema.keywords.get("patternProperties", {})
        properties = schema.keywords.get("properties", {})
        own = [properties[name]] if name in properties else []
        own += [field for pattern, field in patterns.items() if re.search(pattern, name)]
        found += [schema.inner(field) for field in own] or schema.under("additionalProperties")
    return found


def _items(schemas: list[Subschema], index: int) -> list[Subschema]:
    """The schemas of one item of an array. Before draft 2020-12, `items` could be a list."""
    found = []
    for schema in schemas:
        is_old = isinstance(schema.keywords.get("items"), list)
        first, rest = ("items", "additionalItems") if is_old else ("prefixItems", "items")
        own = schema.listed(first)[index : index + 1]
        found += [schema.inner(item) for item in own] or schema.under(rest)
    return found
