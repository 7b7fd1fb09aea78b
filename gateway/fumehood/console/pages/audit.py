import json
from dataclasses import asdict
from typing import Any

from starlette.responses import Response

from ...api.audit import export_reply
from ...api.replies import attachment
from ...audit.auditor import Export, Search
from ...errors import GatewayError
from ...parsing import validate
from ..rendering import url
from ..visit import Visit, given


async def search(visit: Visit) -> Response:
    status, error = 200, None
    found: dict[str, Any] = {"records": [], "next": None}
    try:
        wanted = visit.read_query(Search, start=None)
    except GatewayError as fault:
        status, error = 422, str(fault)
    else:
        found = await visit.gateway.auditor.search(visit.caller, wanted)
    filters = {name: value for name, value in visit.query.items() if name != "before"}
    finding = visit.console.verification.latest(visit.caller)
    return visit.page("audit", status, found=found, error=error, filters=filters, finding=finding)


async def record(visit: Visit) -> Response:
    proof = await visit.gateway.auditor.receipt(visit.caller, visit.path["seq"])
    verifier = visit.gateway.services.log.verifier
    checkpoint = proof.check(verifier)
    values = {"receipt": proof, "checkpoint": checkpoint, "verifier": str(verifier)}
    return visit.page("record", record=json.loads(proof.record), **values)


async def receipt(visit: Visit) -> Response:
    proof = await visit.gateway.auditor.receipt(visit.caller, seq := visit.path["seq"])
    text = json.dumps(asdict(proof), indent=2).encode()
    return attachment(iter([text]), f"receipt-{seq}.json", "application/json")


async def export(visit: Visit) -> Response:
    return await export_reply(visit.gateway, visit.caller, validate(Export, given(visit.form)))


async def verify(visit: Visit) -> Response:
    visit.console.verification.start(visit.caller)
    return visit.go_to(url("audit"))
