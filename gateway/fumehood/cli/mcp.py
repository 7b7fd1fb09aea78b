"""`fumehood mcp`."""

import os
from typing import Annotated

import typer

from . import job
from .connect import locate
from .options import DataDirOption, data_directory, timeout_seconds


def mcp(
    tool: job.Tool = None,
    allow_host: job.AllowHost = None,
    secret: job.Secret = None,
    session: job.Session = None,
    image: job.Image = "default",
    timeout: Annotated[
        str | None, typer.Option(metavar="SPAN", help="Of each call [default: timeouts.tool_ms]")
    ] = None,
    data_dir: DataDirOption = None,
) -> None:
    """Offer the tools to an MCP client, on stdin and stdout."""
    import uvloop

    from fumehood_sdk import AgentClient, AsyncAgentClient

    from ..mcp.terms import Terms

    seconds = None if timeout is None else timeout_seconds(timeout)
    with locate(data_directory(data_dir), "local") as found:
        with AgentClient(**found) as client:
            terms = Terms(
                tools=tool or client.server_info()["default_tools"],
                hosts=allow_host or [],
                secrets=secret or [],
                image=image,
                timeout_seconds=seconds,
            )
            terms.check([each["name"] for each in client.list_tools()], "--tool python")
        from ..mcp.stdio import serve

        session_id = session or f"mcp-{os.urandom(8).hex()}"
        uvloop.run(serve(AsyncAgentClient(**found), terms, session_id))
