"""One schema within a plugin's JSON Schema, and the ways from it to the others."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from jsonschema_specifications import REGISTRY as METASCHEMAS  # type: ignore[import-untyped]
from referencing import Specification
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from ..text import clip

UNIONS = ("anyOf", "oneOf")


@dataclass(frozen=True)
class Subschema:
    keywords: dict[str, Any]
    validator: Any
    dialect: Specification[Any]
    resolver: Any
    """It knows the metaschemas and the tool's own schema, and fetches nothing."""

    @classmethod
    def root(cls, validator: Any) -> "Subschema":
        dialect = specification_with(validator.ID_OF(validator.META_SCHEMA))
        resolver = METASCHEMAS.resolver_with_root(dialect.create_resource(validator.schema))
        return cls(validator.schema, validator, dialect, resolver)

    def inner(self, schema: Any) -> "Subschema":
        keywords = _as_keywords(schema)
        resolver = self.resolver.in_subresource(self.dialect.create_resource(keywords))
        return Subschema(keywords, self.validator, self.dialect, resolver)

    def follow(self, reference: str) -> "Subschema":
        """Raises `Unresolvable`."""
        found = self.resolver.lookup(reference)
        return replace(self, keywords=_as_keywords(found.contents), resolver=found.resolver)

    def fields(self) -> dict[str, "Subschema"]:
        properties = self.keywords.get("properties", {})
        return {name: self.inner(field) for name, field in properties.items()}

    def listed(self, keyword: str) -> list[Any]:
        """The value of a keyword that takes one item or a list of them."""
        value = self.keywords.get(keyword, [])
        return value if isinstance(value, list) else [value]

    def under(self, *keywords: str) -> list["Subschema"]:
        return [self.inner(schema) for keyword in keywords for schema in self.listed(keyword)]

    def referred(self, keyword: str = "$ref") -> Iterator["Subschema"]:
        """Within the tool's own schema. A metaschema's defaults are not meant to be filled in."""
        if keyword in self.keywords and "//json-schema.org/" not in self.keywords[keyword]:
            with suppress(Unresolvable):  # validation reports it, if it gets that far
                yield self.follow(self.keywords[keyword])

    def joined(self) -> list["Subschema"]:
        """The schemas that a value must meet as well as this one."""
        return [*self.referred(), *self.under("allOf")]

    def joined_or_chosen(self) -> list["Subschema"]:
        """Those, and the ones that a value may have to meet."""
        return [*self.joined(), *self.under(*UNIONS, "then", "else")]

    def is_closed(self) -> bool:
        """Whether an object may have just the fields under `properties`."""
        keywords = self.keywords
        return keywords.get("additionalProperties") is False and "patternProperties" not in keywords

    def refusal(self, value: Any) -> str | None:
        """Why this schema refuses the value, if it does."""
        errors = self.validator.descend(value, self.keywords, resolver=self.resolver)
        return next(map(describe, errors), None)


def reachable(
    start: Iterable[Subschema], step: Callable[[Subschema], Iterable[Subschema]]
) -> list[Subschema]:
    """Each just once, since references can go round in a circle."""
    found = {id(schema.keywords): schema for schema in start}
    pending = list(found.values())
    for schema in pending:
        for other in step(schema):
            if found.setdefault(id(other.keywords), other) is other:
                pending.append(other)
    return pending


def describe(error: Any) -> str:
    place, message = ".".join(map(str, error.absolute_path)), clip(error.message, 300)
    return f"{clip(place, 200)}: {message}" if place else message


def _as_keywords(schema: Any) -> dict[str, Any]:
    """`true` and `false` are schemas too."""
    if isinstance(schema, dict):
        return schema
    return {"not": {}} if schema is False else {}
