"""A URL's parameters."""

from collections.abc import Container

from starlette.datastructures import QueryParams

from ..errors import GatewayError
from ..text import clip


def refuse_repeats(query: QueryParams, lists: Container[str]) -> None:
    """Of two values for a parameter that takes one, Starlette would keep the last."""
    for name, value in query.multi_items():
        if name not in lists and value != query[name]:
            problem = f"{clip(name, 64)} takes one value, and was given several"
            raise GatewayError("invalid_request", problem)
