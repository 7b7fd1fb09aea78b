"""The gateway as one request to `/mcp` sees it."""

from dataclasses import dataclass

from ..faults import translate
from ..gateway import Gateway
from ..identity import Caller
from ..parsing import validate
from ..tasks.events import fault
from ..tasks.fold import fold
from ..tasks.spec import TaskSpec
from ..tools.listing import list_tools
from . import handles
from .server import Answer
from .sessions import MintedSessions, new_token, session_id_of
from .terms import Json, Terms


@dataclass(frozen=True)
class Submitter:
    gateway: Gateway
    caller: Caller
    terms: Terms
    body_bytes: int

    def tools(self) -> list[Json]:
        offered = self.gateway.services.rules.current().tools
        return list_tools(tool for name, tool in offered.items() if name in self.terms.tools)

    async def run(self, tool: str, arguments: Json, session_id: str) -> Json:
        try:
            spec = validate(TaskSpec, self.terms.task(tool, arguments, session_id))
            submission = await self.gateway.tasks.submit(self.caller, spec, self.body_bytes)
        except Exception as error:  # noqa: BLE001 - the model is told
            return {"error": fault(translate(error))}
        try:
            await submission.feed.ended.wait()
        finally:
            submission.abandon()
        return fold(submission.feed.history)


@dataclass(frozen=True)
class InSession:
    """Every call is in the one session that the URL or the header names."""

    submitter: Submitter
    session_id: str

    async def list_tools(self) -> list[Json]:
        return self.submitter.tools()

    async def call(self, tool: str, arguments: Json) -> Answer:
        return Answer(await self.submitter.run(tool, arguments, self.session_id), self.session_id)


@dataclass(frozen=True)
class ByHandle:
    """Each call gives a handle, or gets a new one. Neither the policy nor the tool sees it."""

    submitter: Submitter
    sessions: MintedSessions

    async def list_tools(self) -> list[Json]:
        days = self.submitter.gateway.services.settings.current.limits.retention_days
        tools = self.submitter.tools()
        parameter = handles.parameter_for(tools)
        return [handles.with_parameter(tool, parameter, days) for tool in tools]

    async def call(self, tool: str, arguments: Json) -> Answer:
        caller, arguments = self.submitter.caller, dict(arguments)
        parameter = handles.parameter_for(self.submitter.tools())
        given = arguments.pop(parameter, None)
        is_new = given in (None, "")  # as some models write an argument that they leave out
        handle = new_token() if is_new else str(given)
        session_id = session_id_of("handle", handle)
        if not is_new and not self.sessions.is_open(caller, session_id):
            return Answer({"error": {"message": handles.refuse(parameter)}})
        body = await self.submitter.run(tool, arguments, session_id)
        if not is_new:
            return Answer(body, session_id, handle)
        if not self.sessions.is_open(caller, session_id):  # the task was refused, and made none
            return Answer(body)
        return Answer(body, session_id, handle, handles.announce(parameter, handle))
