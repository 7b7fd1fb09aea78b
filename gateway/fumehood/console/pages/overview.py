import time
from collections import Counter
from datetime import UTC, datetime
from typing import Any

from starlette.responses import Response

from fumehood_audit.tallies import STEPS, percentile

from ...audit.history import TaskFilters
from ...clock import timestamp
from .. import charts
from ..formats import compact, duration
from ..visit import Visit

# The seconds in a bucket, and the number of buckets.
_SPANS = {"1h": (STEPS[0], 60), "24h": (STEPS[1], 48), "7d": (STEPS[2], 56), "30d": (STEPS[3], 60)}
_RECENT_TASKS = 6


async def show(visit: Visit) -> Response:
    gateway, console, caller = visit.gateway, visit.console, visit.caller
    span = visit.query["span"] if visit.query.get("span") in _SPANS else "1h"
    activity = await _activity(visit, *_SPANS[span]) if visit.may("auditor") else None
    tasks = None
    if visit.may("submitter", "auditor") and (not activity or activity["is_whole"]):
        tasks = await console.history.glances(caller, TaskFilters(limit=_RECENT_TASKS))
    return visit.page(
        "overview",
        span=span,
        spans=_SPANS,
        activity=activity,
        tasks=tasks,
        problems=await gateway.problems(),
        approvals=gateway.services.approvals.listing(caller) if visit.may("approver") else None,
        finding=console.verification.latest(caller) if activity else None,
        forwarding=gateway.forwarding(caller),
        load=console.machine.load() if visit.may("admin", "auditor") else None,
        services=gateway.services,
    )


async def _activity(visit: Visit, step: int, count: int) -> dict[str, Any]:
    end = int(time.time()) // step + 1
    buckets = range(end - count, end)
    found, is_whole = await visit.gateway.auditor.tally(visit.caller, step, buckets)
    calls, requests = sum(found.calls, Counter[str]()), sum(found.requests, Counter[str]())
    durations = sum(found.durations, Counter[float]())
    verdicts = {"allowed": "allow", "held": "approval", "denied": "deny"}
    denials = {"calls": found.calls, "requests": found.requests}
    shares = {"median": 0.5, "p95": 0.95}
    starts = [datetime.fromtimestamp(bucket * step, UTC) for bucket in (*buckets, end)]
    tick = "%H:%M" if step * count <= 86400 else "%b %d"
    return {
        "is_whole": is_whole,
        "found": found,
        "calls": calls,
        "requests": requests,
        "latency": {name: percentile(durations, share) for name, share in shares.items()},
        "edges": [timestamp(start.timestamp())[:16] + "Z" for start in starts],
        "names": [f"{start:%b %d %H:%M}" for start in starts],
        "ticks": [start.strftime(tick) for start in starts[:: count // 4]],
        "call_chart": charts.bars(
            {name: [each[verdict] for each in found.calls] for name, verdict in verdicts.items()},
            compact,
        ),
        "denial_chart": charts.bars(
            {name: [each["deny"] for each in series] for name, series in denials.items()}, compact
        ),
        "latency_chart": charts.lines(
            {n: [percentile(each, s) for each in found.durations] for n, s in shares.items()},
            duration,
        ),
    }
