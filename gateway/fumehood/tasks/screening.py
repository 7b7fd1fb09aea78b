"""Refuses a task, or a model's call, that holds the value of a stored secret."""

from collections.abc import Mapping

from ..errors import GatewayError
from ..identity import Caller
from ..screening import MASK
from ..services import Services
from .call import Call
from .spec import TaskSpec
from .task import Task

_HOW_TO_SEND = (
    "Take it out, and name the secret with --secret NAME (`secrets` in a task): the call then gets "
    "a placeholder in $NAME, which the proxy replaces with the value"
)
_HOW_TO_CALL = (
    "they hold the value of a stored secret, so the call did not run. Never write the value. A "
    "secret that the task names with --secret is in the variable of its name, as $NAME"
)


async def screen_task(
    services: Services, caller: Caller, body: object, idempotency_key: str | None
) -> None:
    """The body is not validated yet, because a validation error can quote a part of it."""
    find = services.screen.find
    if not (finding := await find([body, idempotency_key] if idempotency_key else body)):
        return
    given = dict(body) if isinstance(body, Mapping | TaskSpec) else {}
    known = {name: given.get(name) for name in TaskSpec.model_fields}
    known["idempotency key"] = idempotency_key
    fields = [name for name, value in known.items() if await find(value)]
    where = f", in its {' and '.join(fields)}" if fields else ""
    reason = f"the task holds the value of a stored secret{where}"
    await services.log.record("task.refused", caller.actor, finding.describe(reason))
    raise GatewayError("invalid_request", f"{reason}. {_HOW_TO_SEND}")


async def screen_call(task: Task, call: Call, asked_name: str) -> Call:
    """Returns the model's call, or in its place a masked one that will be denied."""
    if not (finding := await task.services.screen.find({asked_name: call.arguments})):
        return call
    tool = call.tool if call.tool in task.plan.tools else MASK
    return Call(call.id, tool, {"masked": finding.masked}, unreadable=_HOW_TO_CALL)
