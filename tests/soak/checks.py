"""What must hold after a soak. Each check yields the cases in which it does not."""

import json
from collections import Counter

from fumehood_audit import Receipt, VerificationError, Verifier, verify

from .rig import CONCURRENCY
from .witness import MARK

MEGABYTES_TO_WARM_UP = 48  # in the first round, threads start and caches fill
MEGABYTES_OF_SLACK = 16
DESCRIPTORS_OF_SLACK = 12  # idle connections of callers, and to the model, come and go
IDLE_ENGINE_CONNECTIONS = 32  # what the engine's client keeps at most


def every_call_that_ran_was_on_record_first(evidence):
    allowed = _allowed(evidence)
    for mark, signed in evidence.heard:
        if mark not in allowed or allowed[mark]["seq"] >= signed:
            yield f"{mark} ran before a checkpoint covered its decision"


def every_request_that_left_is_on_record(evidence):
    decided = records_of(evidence, "request.decided", decision="allow")
    yield from Counter(evidence.paths_served) - Counter(record["url_path"] for record in decided)


def no_call_ran_twice(evidence):
    times = Counter(heard.mark for heard in evidence.heard)
    yield from (f"{mark} ran {count} times" for mark, count in times.items() if count > 1)


def what_is_said_of_a_call_is_so(evidence):
    ran = {heard.mark for heard in evidence.heard}
    yield from (f"{mark} was acknowledged, unheard" for mark in evidence.acknowledged.ok - ran)
    finished = {_call(record): record for record in records_of(evidence, "call.finished")}
    for mark, decided in _allowed(evidence).items():
        record = finished.get(_call(decided), {})
        said_not = "it did not run" in (record.get("reason") or "")
        if said_not if mark in ran else record.get("status") == "ok":
            yield f"record {record['seq']} is wrong about {mark}"


def every_task_and_call_is_closed_once(evidence):
    opened = records_of(evidence, "task.started") + records_of(
        evidence, "call.decided", decision="allow"
    )
    closed = records_of(evidence, "task.finished") + records_of(evidence, "call.finished")
    balance = Counter(map(_call, opened))
    balance.subtract(map(_call, closed))
    yield from (f"{subject} is off by {count}" for subject, count in balance.items() if count)


def no_acknowledged_record_is_lost(evidence):
    for receipt in evidence.acknowledged.receipts:
        seq = (record := json.loads(receipt["record"]))["seq"]
        if evidence.records[seq : seq + 1] != [record]:
            yield f"record {seq}"


def no_acknowledged_file_is_lost(evidence):
    for session, files in evidence.acknowledged.files.items():
        for path, _ in files.items() - evidence.files[session].items():
            yield f"{path} in the session {session}"


def the_log_verifies_with_every_receipt(evidence):
    receipts = [Receipt(**receipt) for receipt in evidence.acknowledged.receipts]
    try:
        verify(evidence.log, Verifier.parse(evidence.verifier_key), receipts)
    except VerificationError as error:
        yield str(error)


def no_container_is_left(evidence):
    yield from {stray: None for rest in evidence.rests for stray in rest.strays}
    yield from evidence.containers_left


def memory_is_flat(evidence):
    cold, warm, last = (evidence.rests[number].megabytes for number in (0, 1, -1))
    if warm > cold + MEGABYTES_TO_WARM_UP or last > warm + MEGABYTES_OF_SLACK:
        yield f"{cold} MB became {warm} in the first round, and {last} by the last"


def descriptors_are_flat(evidence):
    first, last = evidence.rests[0].descriptors, evidence.rests[-1].descriptors
    if last > first + DESCRIPTORS_OF_SLACK:
        yield f"{first} became {last}"
    if (most := max(rest.to_engine for rest in evidence.rests)) > IDLE_ENGINE_CONNECTIONS:
        yield f"{most} idle connections to the engine"


def a_flood_starves_no_other_key(evidence):
    """Calls that had their turn may yet be heard first, and so may some that start alongside."""
    fair = 3 * CONCURRENCY
    yield from (str(flood) for flood in evidence.floods if flood.served_first > fair)
    if not any(flood.ahead > fair and flood.was_refused for flood in evidence.floods):
        yield "no flood was large enough to show it"


def nothing_hung_or_was_unexpected(evidence):
    for (way, outcome), count in evidence.acknowledged.outcomes.items():
        if outcome in ("hung", "internal"):
            yield f"{way}: {outcome}, {count} times"
    lines = evidence.complaints.splitlines()
    yield from (line[-1500:] for line in lines if "unexpected error" in line or "Traceback" in line)


CHECKS = [
    every_call_that_ran_was_on_record_first,
    every_request_that_left_is_on_record,
    no_call_ran_twice,
    what_is_said_of_a_call_is_so,
    every_task_and_call_is_closed_once,
    no_acknowledged_record_is_lost,
    no_acknowledged_file_is_lost,
    the_log_verifies_with_every_receipt,
    no_container_is_left,
    memory_is_flat,
    descriptors_are_flat,
    a_flood_starves_no_other_key,
    nothing_hung_or_was_unexpected,
]


def records_of(evidence, event, **fields):
    wanted = (fields | {"event": event}).items()
    return [record for record in evidence.records if wanted <= record.items()]


def _call(record):
    return record["task_id"], record.get("call_id")


def _allowed(evidence):
    """By mark, the first decision that allowed it."""
    decided = records_of(evidence, "call.decided", decision="allow")
    return {MARK.search(record["arguments"]["code"])[0]: record for record in reversed(decided)}
