"""Null for an optional argument means that it is left out, as it does for the built-in tools."""

from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from fumehood.policy.values import cedar_value
from fumehood.tools.json_schema import Validator


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: int = 9


class Dog(BaseModel):
    kind: Literal["dog"]
    tricks: int = 0


class Home(BaseModel):
    pets: list[Cat | Dog] = []
    best: Cat | None = None
    by_name: dict[str, Dog] = {}


def parse(schema, value, **more):
    return Validator({"properties": {"a": schema}, **more}).parse({"a": value})


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        ({"type": "string"}, {}),
        ({"type": "string", "default": "x"}, {"a": "x"}),
        ({"type": "string", "default": None}, {}),
        ({"type": "string", "enum": ["x", None]}, {}),
        ({"default": 5}, {"a": 5}),
        (True, {}),
        ({"type": ["string", "null"], "default": "x"}, {"a": None}),
        ({"anyOf": [{"type": "string"}, {"type": "null"}], "default": "x"}, {"a": None}),
        ({"enum": ["x", None]}, {"a": None}),
        ({"const": None}, {"a": None}),
    ],
)
def test_null_is_left_out_unless_the_schema_names_it(schema, expected):
    assert parse(schema, None) == expected


def test_null_does_not_stand_for_a_required_argument():
    with pytest.raises(ValueError, match="'a' is a required"):
        parse({"type": "string"}, None, required=["a"])
    assert parse({}, None, required=["a"]) == {"a": None}


def test_null_is_data_in_a_free_object_and_in_an_array():
    assert parse({"type": "object"}, {"b": None}) == {"a": {"b": None}}
    assert parse({"items": {}}, [None]) == {"a": [None]}
    assert Validator({}).parse({"undeclared": None}) == {}


def test_null_and_defaults_work_through_references_unions_and_arrays():
    cat, dog = {"kind": "cat", "lives": None}, {"kind": "dog", "tricks": None}
    given = {"pets": [cat, dog, cat | {"lives": 1.0}], "best": cat, "by_name": {"rex": dog}}
    cat, dog = cat | {"lives": 9}, dog | {"tricks": 0}
    expected = {"pets": [cat, dog, cat | {"lives": 1}], "best": cat, "by_name": {"rex": dog}}
    parsed = Validator(Home.model_json_schema()).parse(given)
    assert (parsed, type(parsed["pets"][2]["lives"])) == (expected, int)


def test_rules_never_see_a_default_that_the_handler_does_not_get():
    wrong = {
        "type": "object",
        "properties": {"b": {"type": "string", "enum": ["x"], "default": ""}},
    }
    with pytest.raises(ValueError, match="is not one of"):
        parse(wrong, {"b": None})
    assert parse({"items": wrong}, [{}]) == {"a": [{}]}


INNER = {"b": {"type": "integer", "default": 1}, "c": {"type": "string"}}
NESTED = {"type": "object", "properties": INNER | {"a": {"type": "object", "properties": INNER}}}
FIELDS = {"b": st.none() | st.integers(0, 9), "c": st.none() | st.text("x")}


@given(
    st.fixed_dictionaries(
        {}, optional=FIELDS | {"a": st.none() | st.fixed_dictionaries({}, optional=FIELDS)}
    )
)
def test_the_policy_and_the_handler_get_what_they_would_without_the_nulls(arguments):
    def strip(value):
        if not isinstance(value, dict):
            return value
        return {name: strip(inner) for name, inner in value.items() if inner is not None}

    parsed = Validator(NESTED).parse(arguments)
    assert parsed == Validator(NESTED).parse(strip(arguments)) == cedar_value(NESTED, parsed)
