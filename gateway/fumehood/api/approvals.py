"""`/v1/approvals`."""

from fastapi import APIRouter, Request, Response

from ..approvals.desk import Answer
from .openapi import takes
from .replies import json_reply
from .requests import caller_of, gateway_of, read_body

router = APIRouter(prefix="/v1", tags=["approvals"])


@router.get("/approvals")
async def list_approvals(request: Request) -> Response:
    """What waits, each with all that would run or be sent."""
    waiting = gateway_of(request).services.approvals.listing(caller_of(request))
    return json_reply({"approvals": waiting})


@router.post("/approvals/{approval_id}", openapi_extra=takes(Answer), status_code=204)
async def answer_approval(request: Request, approval_id: str) -> None:
    answer = await read_body(request, Answer)
    await gateway_of(request).services.approvals.answer(caller_of(request), approval_id, answer)
