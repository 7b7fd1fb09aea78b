"""Finds what a valid JSON Schema can hold that would still fail a plugin's calls."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from referencing.exceptions import Unresolvable

from ..text import clip, nearest
from .completion import complete
from .subschema import Subschema, reachable

_REFERENCES = ("$ref", "$dynamicRef")
_BOUNDS = (
    ("minimum", "maximum"),
    ("minLength", "maxLength"),
    ("minItems", "maxItems"),
    ("minProperties", "maxProperties"),
)


def check_schema(root: Subschema) -> Iterator[tuple[str, str]]:
    """Each mistake, after its place in the schema."""
    places = dict(_places(root.keywords, ""))
    try:
        used = [each for each in reachable([root], _used_by) if id(each.keywords) in places]
        if broken := list(_each(used, places, _check_usable)):
            yield from broken  # values cannot be tried against such a schema
        else:
            yield from _each(used, places, _check_names, _check_bounds, _check_values)
    except Exception as error:  # noqa: BLE001 - a `$ref` can lead to what no metaschema checked
        yield "", f"the schema cannot be applied: {clip(str(error), 200)}"


def _each(
    schemas: list[Subschema], places: dict[int, str], *checks: Callable[[Subschema], Iterator[str]]
) -> Iterator[tuple[str, str]]:
    for schema in schemas:
        for check in checks:
            for message in check(schema):
                yield places[id(schema.keywords)], message


def _places(value: Any, place: str) -> Iterator[tuple[int, str]]:
    if isinstance(value, dict | list):
        yield id(value), place
        for name, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _places(inner, f"{place}.{name}")


def _used_by(schema: Subschema) -> Iterator[Subschema]:
    """A definition counts only if something refers to it."""
    keywords = {n: v for n, v in schema.keywords.items() if n not in ("$defs", "definitions")}
    inner = schema.dialect.subresources_of(keywords)
    yield from (schema.inner(each) for each in inner if isinstance(each, dict))
    for keyword in _REFERENCES:
        yield from schema.referred(keyword)


def _check_usable(schema: Subschema) -> Iterator[str]:
    for keyword in schema.keywords.keys() & _REFERENCES:
        try:
            schema.follow(reference := schema.keywords[keyword])
        except Unresolvable:
            yield f"`{clip(reference, 200)}` is not in this schema, and nothing is fetched"
    onward = reachable(schema.joined_or_chosen(), Subschema.joined_or_chosen)
    if "$ref" in schema.keywords and any(each.keywords is schema.keywords for each in onward):
        yield "its `$ref` leads back to itself"
    for pattern in (*schema.listed("pattern"), *schema.keywords.get("patternProperties", ())):
        try:
            re.compile(pattern)
        except re.error as error:
            yield f"`{clip(pattern, 200)}` is not a regular expression: {error}"
    for kind in schema.listed("type"):
        if isinstance(kind, str):
            schema.validator.is_type(None, kind)


def _check_names(schema: Subschema) -> Iterator[str]:
    if not schema.is_closed() or "object" not in (schema.listed("type") or ["object"]):
        return
    declared = schema.fields()
    for part in reachable([schema], Subschema.joined):
        for name in part.fields().keys() - declared.keys():
            yield (
                f"`{name}` is declared behind `$ref` or `allOf`, where `additionalProperties` "
                "does not see it, so it is refused; declare it under `properties` here"
            )
        for name in part.listed("required"):
            if isinstance(name, str) and name not in declared | part.fields():
                yield f"`{name}` is required, but not declared{nearest(name, declared)}"


def _check_bounds(schema: Subschema) -> Iterator[str]:
    for least, most in _BOUNDS:
        if schema.keywords.get(least, -float("inf")) > schema.keywords.get(most, float("inf")):
            yield f"its {least} is above its {most}"


def _check_values(schema: Subschema) -> Iterator[str]:
    keywords = schema.keywords
    if keywords.get("enum") == []:
        yield "its enum is empty, so no value fits"
    # Each member is tried without the enum, which would make a long one cost its square.
    rest = schema.inner({name: value for name, value in keywords.items() if name != "enum"})
    for value in keywords.get("enum", ()):
        if value is not None and (refusal := rest.refusal(value)):
            yield f"its enum has a value that it refuses: {refusal}"
            break
    if "const" in keywords and (refusal := schema.refusal(keywords["const"])):
        yield f"it refuses its own const: {refusal}"
    for name, field in schema.fields().items():
        if field.keywords == {"not": {}} and name in schema.listed("required"):
            yield f"`{name}` is required, but no value fits its schema"
        default = field.keywords.get("default")
        if default is not None and (refusal := field.refusal(complete(field, default))):
            yield f"`{name}` refuses its own default: {refusal}"
