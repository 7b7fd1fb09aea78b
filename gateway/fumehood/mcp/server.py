"""The MCP server. Each `tools/call` is one task of one call."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

from .. import __version__
from .terms import Json

Context = ServerRequestContext[Any, Any]

_INSTRUCTIONS = (
    "Each call runs in a new sandbox. Files in /workspace, and in HOME but for its caches, last "
    "from call to call, and nothing else does. If the tools take a workspace handle, files last "
    "only among calls that give the same one. A denied call is not worth repeating."
)


@dataclass(frozen=True)
class Answer:
    body: Json
    """The body of `/run`, whatever its status."""
    session_id: str | None = None
    handle: str | None = None
    notice: str | None = None
    """What the model is told after the call's own result."""


class Backend(Protocol):
    """The gateway, as one client's key sees it."""

    async def list_tools(self) -> list[Json]: ...

    async def call(self, tool: str, arguments: Json) -> Answer: ...


def make_server(backend_of: Callable[[Context], Backend]) -> Server[Any]:
    async def list_tools(context: Context, _: object) -> types.ListToolsResult:
        listed = await backend_of(context).list_tools()
        return types.ListToolsResult(tools=list(map(_describe, listed)))

    async def call_tool(
        context: Context, call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        return _result(await backend_of(context).call(call.name, call.arguments or {}))

    server: Server[Any] = Server(
        "fumehood",
        version=__version__,
        instructions=_INSTRUCTIONS,
        get_tool_input_schema=lambda _: None,  # no argument comes from a header
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    server.middleware.clear()  # or the environment could have calls sent to a trace collector
    return server


def _describe(tool: Json) -> types.Tool:
    schema = _with_items(tool["parameters"])
    return types.Tool(name=tool["name"], description=tool["description"], input_schema=schema)


def _with_items(schema: Any) -> Any:
    """Some clients refuse every tool if one array does not say what it holds."""
    if isinstance(schema, list):
        return list(map(_with_items, schema))
    if not isinstance(schema, dict):
        return schema
    kinds = schema.get("type")
    is_array = "array" in (kinds if isinstance(kinds, list) else [kinds])
    return ({"items": {}} if is_array else {}) | {n: _with_items(v) for n, v in schema.items()}


def _result(answer: Answer) -> types.CallToolResult:
    """A refusal is a result too, so that the model reads it and goes on."""
    body = answer.body
    call = body["calls"][0] if body.get("calls") else None
    text = call["result"] if call else body["error"]["message"]
    about = {name: body.get(name) for name in ("task_id", "receipt")}
    about |= {name: call and call[name] for name in ("status", "exit_code")}
    about |= {"session_id": answer.session_id, "handle": answer.handle}
    texts = [text, answer.notice] if answer.notice else [text]
    return types.CallToolResult(
        content=[types.TextContent(text=each) for each in texts],
        is_error=body.get("status") != "completed",
        _meta={"fumehood": about},
    )
