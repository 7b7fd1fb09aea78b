"""The API's description. Bodies are read by our own strict parser, so they are declared here."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import TypeAdapter
from typing_extensions import TypedDict

from ..tasks import events

Json = dict[str, Any]

_SCHEMAS = "#/components/schemas/"
_named: dict[str, type] = {}


class ErrorBody(TypedDict):
    error: events.Fault


def schema_of(kind: type) -> Json:
    _named[kind.__name__] = kind
    return {"$ref": _SCHEMAS + kind.__name__}


def takes(kind: type) -> Json:
    content = {"application/json": {"schema": schema_of(kind)}}
    return {"requestBody": {"required": True, "content": content}}


def gives(description: str, media_type: str, schema: Json) -> dict[int | str, Json]:
    return {200: {"description": description, "content": {media_type: {"schema": schema}}}}


BINARY = {"type": "string", "format": "binary"}
TAKES_TAR = {
    "requestBody": {"required": True, "content": {"application/x-tar": {"schema": BINARY}}}
}
GIVES_TAR = gives("A tar archive", "application/x-tar", BINARY)
GIVES_EVENTS = gives(
    "Server-sent events, ending with one `final` or `error`",
    "text/event-stream",
    {
        "oneOf": [
            {
                "type": "object",
                "title": name,
                "required": ["event", "data", "id"],
                "properties": {
                    "event": {"const": name},
                    "data": schema_of(kind),
                    "id": {"type": "string"},
                },
            }
            for name, kind in events.SCHEMAS.items()
        ]
    },
)
ERRORS: dict[int | str, Json] = {
    "default": {
        "description": "An error. Where a task had begun, its fields are there too.",
        "content": {"application/json": {"schema": schema_of(ErrorBody)}},
    }
}


def describe(app: FastAPI) -> Json:
    document = get_openapi(
        title=app.title, version=app.version, summary=app.summary, routes=app.routes
    )
    _, definitions = TypeAdapter.json_schemas(
        [(name, "validation", TypeAdapter(kind)) for name, kind in _named.items()],
        ref_template=_SCHEMAS + "{model}",
    )
    components = document.setdefault("components", {})
    components["schemas"] = components.get("schemas", {}) | definitions["$defs"]
    components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    return document | {"security": [{"token": []}]}
