"""The shortest soak, in which each fault strikes once. And each check is shown able to fail."""

import copy
import shutil

import pytest

from tests.soak import checks
from tests.soak.faults import Flood
from tests.soak.rig import CAN_RUN, NEEDS
from tests.soak.run import soak
from tests.soak.witness import Heard


@pytest.fixture(scope="module")
def evidence(engine_api, needs, tmp_path_factory):
    needs(CAN_RUN, NEEDS)
    return soak(0, tmp_path_factory.mktemp("soak"))


def test_every_promise_holds_under_faults(evidence):
    found = {check.__name__: list(check(evidence)) for check in checks.CHECKS}
    assert {name: cases for name, cases in found.items() if cases} == {}


def first(evidence, event, **fields):
    return checks.records_of(evidence, event, **fields)[0]


def grow(evidence, name, by):
    rest = evidence.rests[-1]
    evidence.rests.append(rest._replace(**{name: getattr(rest, name) + by}))


def change_a_record(evidence):
    segment = min(evidence.log.glob("*.jsonl"))
    segment.write_bytes(segment.read_bytes().replace(b'"ok"', b'"no"', 1))


DAMAGE = {
    checks.every_call_that_ran_was_on_record_first: [
        lambda e: e.heard.append(Heard("never decided", len(e.records))),
        lambda e: e.heard.append(e.heard.pop()._replace(signed=1)),
    ],
    checks.every_request_that_left_is_on_record: [lambda e: e.paths_served.append("/unseen")],
    checks.no_call_ran_twice: [lambda e: e.heard.append(e.heard[0])],
    checks.what_is_said_of_a_call_is_so: [
        lambda e: e.acknowledged.ok.add("never heard"),
        lambda e: first(e, "call.finished", status="ok").update(reason="it did not run"),
    ],
    checks.every_task_and_call_is_closed_once: [
        lambda e: e.records.remove(first(e, "call.finished")),
        lambda e: e.records.append(first(e, "task.finished")),
    ],
    checks.no_acknowledged_record_is_lost: [lambda e: e.records.pop(0)],
    checks.no_acknowledged_file_is_lost: [lambda e: next(iter(e.files.values())).clear()],
    checks.the_log_verifies_with_every_receipt: [change_a_record],
    checks.no_container_is_left: [
        lambda e: e.containers_left.append("one"),
        lambda e: e.rests[0].strays.append("one"),
    ],
    checks.memory_is_flat: [
        lambda e: grow(e, "megabytes", 20),
        lambda e: e.rests.insert(0, e.rests[0]._replace(megabytes=0)),
    ],
    checks.descriptors_are_flat: [
        lambda e: grow(e, "descriptors", 30),
        lambda e: grow(e, "to_engine", 40),
    ],
    checks.a_flood_starves_no_other_key: [
        lambda e: e.floods.append(Flood(ahead=20, served_first=20, was_refused=True)),
        lambda e: e.floods.clear(),
    ],
    checks.nothing_hung_or_was_unexpected: [
        lambda e: e.acknowledged.outcomes.update([("run", "hung")]),
        lambda e: setattr(e, "complaints", '{"event": "unexpected error"}'),
    ],
}


@pytest.mark.parametrize("check", checks.CHECKS)
def test_each_check_of_the_soak_can_fail(evidence, check, tmp_path):
    for number, damage in enumerate(DAMAGE[check]):
        damaged = copy.deepcopy(evidence)
        damaged.log = shutil.copytree(evidence.log, tmp_path / str(number))
        damage(damaged)
        assert list(check(damaged))
