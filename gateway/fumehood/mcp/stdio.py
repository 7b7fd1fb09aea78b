"""`fumehood mcp`: MCP on stdin and stdout, in front of a gateway."""

from mcp.server.stdio import stdio_server

from fumehood_sdk import AsyncAgentClient, FumehoodError

from .server import make_server
from .terms import Json, Terms


class _Backend:
    def __init__(self, client: AsyncAgentClient, terms: Terms) -> None:
        self._client = client
        self.terms = terms

    async def list_tools(self) -> list[Json]:
        return await self._client.list_tools()

    async def run(self, task: Json) -> Json:
        try:
            return (await self._client.submit_task(**task)).body
        except FumehoodError as error:
            return {"error": {"message": str(error)}} | error.body


async def serve(client: AsyncAgentClient, terms: Terms) -> None:
    backend = _Backend(client, terms)
    server = make_server(lambda _: backend)
    async with client, stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())
