from starlette.responses import Response

from ...audit.history import TaskFilters
from ...errors import GatewayError
from ..rendering import url
from ..visit import Visit


async def listing(visit: Visit) -> Response:
    try:
        filters = visit.read_query(TaskFilters)
    except GatewayError as error:
        return visit.page("tasks", 422, tasks=[], older=None, error=str(error))
    tasks = await visit.console.history.glances(visit.caller, filters)
    older = tasks[-1].row.id if len(tasks) == filters.limit else None
    return visit.page("tasks", tasks=tasks, older=older, error=None)


async def cancel(visit: Visit) -> Response:
    task_id = visit.path["task"]
    status = await visit.gateway.tasks.cancel(visit.caller, task_id)
    back = url("tasks", task_id) if visit.may("submitter", "auditor") else url()
    return visit.done(back, "Cancelled." if status == "cancelled" else "It had ended already.")
