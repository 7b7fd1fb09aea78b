"""Validates a plugin's arguments against its JSON Schema."""

from typing import Any

from jsonschema import Draft202012Validator, SchemaError, validators
from referencing import Registry
from referencing.exceptions import Unresolvable

from ..text import clip
from .tool import Arguments


class Validator:
    def __init__(self, schema: dict[str, Any]) -> None:
        """Raises `ValueError` for a schema that cannot be used."""
        kind = validators.validator_for(schema, Draft202012Validator)
        try:
            kind.check_schema(schema)
        except SchemaError as error:
            raise ValueError(_describe(error)) from None
        if schema.get("type", "object") != "object":
            raise ValueError('its type must be "object"')
        # An argument that the schema does not declare is one that no rule could see.
        self.schema = {"type": "object", "properties": {}, "additionalProperties": False} | schema
        # With a registry of its own, the library fetches no `$ref` from the network.
        self._validator = kind(self.schema, registry=Registry())

    def parse(self, arguments: Arguments) -> Arguments:
        arguments = _with_defaults(self.schema, arguments)
        try:
            error = next(self._validator.iter_errors(arguments), None)
        except (Unresolvable, RecursionError) as fault:
            raise ValueError(f"the tool's schema cannot be applied: {fault}") from None
        if error:
            raise ValueError(_describe(error))
        return dict(arguments)


def _with_defaults(schema: Any, value: Any) -> Any:
    """Filled in here, so that the policy sees the values that the handler gets."""
    if not isinstance(schema, dict):
        return value
    if isinstance(value, float) and value.is_integer() and schema.get("type") == "integer":
        return int(value)
    if not isinstance(value, dict):
        return value
    fields = {n: f for n, f in schema.get("properties", {}).items() if isinstance(f, dict)}
    given = {name: field["default"] for name, field in fields.items() if "default" in field} | value
    return {name: _with_defaults(fields.get(name), inner) for name, inner in given.items()}


def _describe(error: Any) -> str:
    place, message = ".".join(map(str, error.absolute_path)), clip(error.message, 300)
    return f"{clip(place, 200)}: {message}" if place else message
