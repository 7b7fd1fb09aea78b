"""The edge: JSON from outside becomes typed, frozen values here, or a message that says why not."""

import json
from collections.abc import Iterator
from typing import Any, TypeVar, get_args

import jiter
from pydantic import BaseModel, ConfigDict, ValidationError

from .errors import GatewayError
from .text import SAVE_AS_UTF8, clip, nearest

_MAX_PROBLEMS = 5
_MAX_LOOKED_AT = 10_000
_MAX_VALUES = 500_000  # three bytes of JSON can become seventy in memory
_check_finite = json.JSONEncoder(allow_nan=False, check_circular=False).encode


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


M = TypeVar("M", bound=BaseModel)


def parse_json(data: bytes) -> Any:
    """Raises `ValueError` also for a repeated key, which two parsers could read in two ways."""
    data = data.removeprefix(b"\xef\xbb\xbf")
    if b"\0" in data[:4]:
        raise ValueError(SAVE_AS_UTF8)
    if len(data) > _MAX_VALUES and _has_too_many_values(data):
        raise ValueError(f"it has over {_MAX_VALUES:,} values; send large data as a file")
    value = jiter.from_json(data, allow_inf_nan=False, catch_duplicate_keys=True, cache_mode="keys")
    _check_finite(value)  # 1e999 is valid JSON, and is read as infinity
    return value


def _has_too_many_values(data: bytes) -> bool:
    def count(text: bytes) -> int:
        return sum(map(text.count, b",[{"))

    if count(data) <= _MAX_VALUES:
        return False
    most_quotes = 4 * _MAX_VALUES  # around a name, and around its value
    parts = data.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"', most_quotes)
    return count(b"".join(parts[::2])) > _MAX_VALUES


def validate(model: type[M], value: object) -> M:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        raise GatewayError("invalid_request", explain(model, error)) from None


def explain(model: type[BaseModel], error: ValidationError) -> str:
    """Names each field at fault, and never repeats its value, which may be a secret."""
    if (count := error.error_count()) > _MAX_LOOKED_AT:  # pydantic can only list them all
        return f"{count:,} fields are unknown, or of the wrong kind; /docs describes them"
    problems = []
    for problem in error.errors(include_url=False, include_input=False)[:_MAX_PROBLEMS]:
        place = clip(".".join(map(str, problem["loc"])), 200)
        if problem["type"] == "extra_forbidden":
            problems.append(f"{place} is unknown{nearest(place, field_names(model))}")
        else:
            message = problem["msg"].removeprefix("Value error, ")
            problems.append(f"{place}: {message}" if place else message)
    return "; ".join(problems)


def field_names(model: type[BaseModel], prefix: str = "") -> Iterator[str]:
    for name, field in model.model_fields.items():
        yield prefix + name
        for inner in (field.annotation, *get_args(field.annotation)):
            if isinstance(inner, type) and issubclass(inner, BaseModel):
                yield from field_names(inner, f"{prefix}{name}.")
