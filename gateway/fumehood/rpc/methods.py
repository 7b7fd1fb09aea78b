"""The methods that one connection can call."""

from collections.abc import Awaitable, Callable

from ..errors import GatewayError
from ..gateway import Gateway
from ..identity import Caller
from ..parsing import Strict, validate
from ..tasks.fold import fold
from ..tasks.service import Submission
from ..tasks.spec import IdempotencyKey
from ..text import clip, nearest
from ..tools.listing import Format, list_tools
from .messages import METHOD_NOT_FOUND, Id, Json, Request, RpcError, notification

Send = Callable[[object], Awaitable[None]]


class _Delivery(Strict):
    """Among the parameters of `task.submit`, these two are not part of the task."""

    stream: bool = False
    idempotency_key: IdempotencyKey | None = None


class _Task(Strict):
    task_id: str


class _TaskOrRequest(Strict):
    task_id: str | None = None
    request_id: Id = None


class _Listing(Strict):
    format: Format = "fumehood"


class Methods:
    def __init__(self, gateway: Gateway, caller: Caller, send: Send) -> None:
        self._gateway = gateway
        self._caller = caller
        self._send = send
        self._task_ids: dict[Id, str] = {}
        self._by_name = {
            "task.submit": self._submit,
            "task.get": self._get,
            "task.cancel": self._cancel,
            "tools.list": self._list_tools,
            "server.info": self._info,
        }

    async def call(self, request: Request) -> Json:
        if not (method := self._by_name.get(name := request.method)):
            problem = f"there is no method {clip(name, 64)}{nearest(name, self._by_name)}"
            raise RpcError.of(GatewayError("not_found", problem), METHOD_NOT_FOUND)
        if not isinstance(request.params, dict):
            raise GatewayError("invalid_request", "give params by name, in an object")
        return await method(request, dict(request.params))

    async def _submit(self, request: Request, params: Json) -> Json:
        how = validate(_Delivery, {n: params.pop(n) for n in _Delivery.model_fields if n in params})
        task = await self._gateway.tasks.submit(
            self._caller, params, request.size, how.stream, how.idempotency_key
        )
        self._task_ids[request.id] = task.task_id
        try:
            await (self._relay(request.id, task) if how.stream else task.feed.ended.wait())
        finally:
            self._task_ids.pop(request.id, None)
            task.abandon()
        body = fold(task.feed.history)
        if "error" in body:
            raise RpcError(body)
        return body

    async def _relay(self, request_id: Id, task: Submission) -> None:
        about = {"request_id": request_id, "task_id": task.task_id}
        async for events in task.events():
            for event in events:
                await self._send(notification("task.event", about | event._asdict()))

    async def _get(self, _: Request, params: Json) -> Json:
        return self._gateway.tasks.report(self._caller, validate(_Task, params).task_id)

    async def _cancel(self, _: Request, params: Json) -> Json:
        named = validate(_TaskOrRequest, params)
        if not (task_id := named.task_id or self._task_ids.get(named.request_id)):
            problem = "give a task_id, or the request_id of a task.submit that is under way here"
            raise GatewayError("not_found", problem)
        status = await self._gateway.tasks.cancel(self._caller, task_id)
        return {"task_id": task_id, "status": status}

    async def _list_tools(self, _: Request, params: Json) -> Json:
        tools = self._gateway.services.rules.current().tools.values()
        return {"tools": list_tools(tools, validate(_Listing, params).format)}

    async def _info(self, _: Request, params: Json) -> Json:
        validate(Strict, params)
        return dict(self._gateway.info())
