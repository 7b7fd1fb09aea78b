"""`fumehood mcp`: MCP on stdin and stdout, in front of a gateway."""

from mcp.server.stdio import stdio_server

from fumehood_sdk import AsyncAgentClient, FumehoodError

from .server import Answer, make_server
from .terms import Json, Terms


class _Backend:
    def __init__(self, client: AsyncAgentClient, terms: Terms, session_id: str) -> None:
        self._client = client
        self._terms = terms
        self._session_id = session_id

    async def list_tools(self) -> list[Json]:
        offered = await self._client.list_tools()
        return [tool for tool in offered if tool["name"] in self._terms.tools]

    async def call(self, tool: str, arguments: Json) -> Answer:
        task = self._terms.task(tool, arguments, self._session_id)
        try:
            body = (await self._client.submit_task(**task)).body
        except FumehoodError as error:
            body = {"error": {"message": str(error)}} | error.body
        return Answer(body, self._session_id)


async def serve(client: AsyncAgentClient, terms: Terms, session_id: str) -> None:
    backend = _Backend(client, terms, session_id)
    server = make_server(lambda _: backend)
    async with client, stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())
