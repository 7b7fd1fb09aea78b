"""How a tool's arguments look to a rule: one mapping, for the schema and for the values.

The tool's JSON Schema drives it, and the caller's value never does. A record gets just the fields
that the schema declares, so `{"__entity": ...}` in an argument can never become an entity.

| JSON Schema                  | Cedar                                     |
|------------------------------|-------------------------------------------|
| string, boolean, integer     | String, Bool, Long                        |
| number                       | {floor: Long, ceil: Long, text: String}   |
| object with `properties`     | a record of them                          |
| an array, or anything else   | String: compact JSON with sorted keys     |
| null                         | the field is absent                       |
"""

import json
import math
from collections.abc import Mapping
from typing import Any

Schema = Mapping[str, Any]
CedarType = dict[str, Any]

STRING: CedarType = {"type": "String"}
LONG: CedarType = {"type": "Long"}

_SIMPLE: dict[str, CedarType] = {"string": STRING, "integer": LONG, "boolean": {"type": "Boolean"}}
_LONG_RANGE = range(-(1 << 63), 1 << 63)


def record(**fields: CedarType) -> CedarType:
    return {"type": "Record", "attributes": fields}


def cedar_type(schema: Schema) -> CedarType:
    kind = kind_of(schema)
    if kind == "number":
        return record(floor=LONG, ceil=LONG, text=STRING)
    if kind != "object":
        return _SIMPLE.get(kind, STRING)
    fields = {
        name: cedar_type(field) | {"required": _is_always_there(name, field, schema)}
        for name, field in fields_of(schema).items()
    }
    return record(**fields)


def cedar_value(schema: Schema, value: Any) -> Any:
    kind = kind_of(schema)
    if kind == "number":
        floor, ceil = _saturate(math.floor(value)), _saturate(math.ceil(value))
        return {"floor": floor, "ceil": ceil, "text": json.dumps(value)}
    if kind == "integer":
        return int(value)  # JSON Schema counts 2.0 as one. Past 64 bits, Cedar errs, so denies.
    if kind == "object":
        return {
            name: cedar_value(field, inner)
            for name, field in fields_of(schema).items()
            if (inner := value.get(name, field.get("default"))) is not None
        }
    if kind in _SIMPLE:
        return value
    return as_json(value)


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), sort_keys=True)


def kind_of(schema: Schema) -> str:
    kinds = _kinds(schema) - {"null"}
    kind = kinds.pop() if len(kinds) == 1 else "json"
    return "json" if kind == "object" and "properties" not in schema else kind


def _kinds(schema: Schema) -> set[str]:
    kinds = schema.get("type")
    return {kinds} if isinstance(kinds, str) else set(kinds or ["json", "null"])


def fields_of(schema: Schema) -> dict[str, Schema]:
    """Cedar's JSON gives names such as `__entity` and `__extn` a meaning, so they are left out."""
    return {
        name: field if isinstance(field, Mapping) else {}  # `true` is a schema too
        for name, field in schema["properties"].items()
        if not name.startswith("__")
    }


def _is_always_there(name: str, field: Schema, schema: Schema) -> bool:
    if "null" in _kinds(field):
        return False
    return name in schema.get("required", ()) or field.get("default") is not None


def _saturate(number: int) -> int:
    return max(_LONG_RANGE[0], min(number, _LONG_RANGE[-1]))
