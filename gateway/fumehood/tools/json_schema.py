"""Validates a plugin's arguments against its JSON Schema."""

from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, validators
from referencing import Registry

from ..text import clip
from .completion import complete
from .subschema import Subschema, describe
from .tool import Arguments


class Validator:
    def __init__(self, schema: dict[str, Any]) -> None:
        """Raises `ValueError` for a schema that cannot be used."""
        kind = validators.validator_for(schema, Draft202012Validator)
        try:
            kind.check_schema(schema)
        except SchemaError as error:
            raise ValueError(describe(error)) from None
        if schema.get("type", "object") != "object":
            raise ValueError('its type must be "object"')
        # An argument that the schema does not declare is one that no rule could see.
        self.schema = {"type": "object", "properties": {}, "additionalProperties": False} | schema
        # With a registry of its own, the library fetches no `$ref` from the network.
        self.root = Subschema.root(kind(self.schema, registry=Registry()))

    def parse(self, arguments: Arguments) -> Arguments:
        try:
            completed: Arguments = complete(self.root, arguments)
            refusal = self.root.refusal(completed)
        except Exception as fault:  # noqa: BLE001 - a `$ref` can lead to what no metaschema checked
            cause = clip(str(fault), 300)
            raise ValueError(f"the tool's schema cannot be applied: {cause}") from None
        if refusal:
            raise ValueError(refusal)
        return completed

    def accepts(self, path: Sequence[str], value: Any) -> bool:
        """True also if the schema cannot be applied, which `check_schema` reports."""
        with suppress(Exception):
            schema = reduce(lambda outer, name: outer.fields()[name], path, self.root)
            return not schema.refusal(value)
        return True
