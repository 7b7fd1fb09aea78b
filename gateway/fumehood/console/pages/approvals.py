"""Each approval has a page of its own, so that no list can shift under a finger on Approve."""

from typing import Any

from starlette.responses import Response

from ...api.replies import attachment
from ...approvals.desk import Answer
from ...audit.auditor import Search
from ...errors import GatewayError
from ...parsing import validate
from ...store.contents import EMPTY
from ..formats import as_text
from ..rendering import url
from ..visit import Visit

_LONGEST_SHOWN = 200_000


async def listing(visit: Visit) -> Response:
    answered = None
    if visit.may("auditor"):
        newest = Search(event="approval.answered", limit=10)
        answered = (await visit.gateway.auditor.search(visit.caller, newest))["records"]
    approvals = visit.gateway.services.approvals.listing(visit.caller)
    return visit.page("approvals", approvals=approvals, answered=answered)


async def show(visit: Visit) -> Response:
    approval = _find(visit)
    is_cut = approval and len(as_text(approval["subject"])) > _LONGEST_SHOWN
    shown = {"is_cut": is_cut, "longest": _LONGEST_SHOWN, "empty": EMPTY}
    return visit.page("approval", approval=approval, **shown)


async def answer(visit: Visit) -> Response:
    form = visit.form
    is_approved = form.get("answer") == "approve"
    fields = {"comment": form.get("comment", "").strip(), "digest": form.get("digest", "")}
    reply = validate(Answer, {"approve": is_approved, **fields})
    await visit.gateway.services.approvals.answer(visit.caller, visit.path["approval"], reply)
    return visit.done(url("approvals"), "Approved." if is_approved else "Denied.")


async def download(visit: Visit) -> Response:
    if not (approval := _find(visit)):
        raise GatewayError("not_found", "no such approval is waiting; it may have expired")
    text = as_text(approval["subject"]).encode()
    return attachment(iter([text]), f"{approval['approval_id']}.json", "application/json")


def _find(visit: Visit) -> dict[str, Any] | None:
    waiting = visit.gateway.services.approvals.listing(visit.caller)
    return next((each for each in waiting if each["approval_id"] == visit.path["approval"]), None)
