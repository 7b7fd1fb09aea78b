from typing import Any

from starlette.responses import Response

from ...clock import span_seconds
from ...errors import GatewayError
from ..rendering import url
from ..story import Story
from ..visit import Visit, given

_ARGUMENTS = {"shell_command": "command", "python": "code"}


async def show(visit: Visit) -> Response:
    story = None
    if task_id := visit.query.get("task"):
        story = await Story.load(visit, task_id)
        await visit.note_view(task=task_id)
    settings = visit.gateway.services.settings.current
    return visit.page(
        "playground",
        story=story,
        tools=visit.gateway.services.rules.current().tools,
        model=settings.model.provider and settings.model.name,
        default_tools=settings.tasks.default_tools or ["shell_command"],
    )


async def submit(visit: Visit) -> Response:
    fields, text = given(visit.form), visit.form.get("text", "")
    task: dict[str, Any] = {"detach": True, "labels": {"from": "console"}}
    if (tool := fields.get("driver")) in _ARGUMENTS:
        task |= {"calls": [{"name": tool, "arguments": {_ARGUMENTS[tool]: text}}], "tools": [tool]}
    else:
        task |= {"input": text, "tools": visit.form.getlist("tool")}
    hosts, secrets = (fields.get(n, "").replace(",", " ").split() for n in ("hosts", "secrets"))
    task |= {"sandbox": {"http_allowlist": hosts}, "secrets": secrets}
    task["session_id"] = fields.get("session")
    if "timeout" in fields:
        if not (seconds := span_seconds(fields["timeout"][:100])):
            raise GatewayError("invalid_request", "timeout: write a span such as 30s or 5m")
        task["timeouts"] = dict.fromkeys(("tool_ms", "total_ms"), round(seconds * 1000))
    began = await visit.gateway.tasks.submit(visit.submitter, task, len(text))
    await visit.gateway.services.log.commit()
    return visit.go_to(url("playground", task=began.task_id))
