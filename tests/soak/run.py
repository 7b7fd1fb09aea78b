"""The course of a soak, and the evidence that it leaves."""

import io
import random
import shutil
import tarfile
import time
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from itertools import chain, cycle
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.harness.gateway import eventually

from .callers import WAYS, Acknowledged, Caller
from .faults import FATAL, SURVIVED, Faults
from .load import load
from .rig import open_rig

_SHARE_WITH_KILLS = 0.4


class Rest(NamedTuple):
    """The gateway with no task under way."""

    megabytes: float
    descriptors: int
    """Other than connections to the engine."""
    to_engine: int
    """Beyond one for each container that waits."""
    strays: list
    """Containers beyond those that wait."""


@dataclass
class Evidence:
    acknowledged: Acknowledged
    heard: list
    paths_served: list
    log: Path
    verifier_key: str
    """As it was before the first fault."""
    records: list
    files: dict
    rests: list
    """All of one process."""
    containers_left: list
    floods: list
    recoveries: dict
    complaints: str


def soak(seconds, keep_log_in, seed=0, say=lambda _: None):
    """Every fault strikes at least once, however short the time.

    A kill would hide a leak. So the kills come first, and one process serves all the later rounds.
    """
    seeds, acknowledged = random.Random(seed), Acknowledged()
    pause = min(seconds / 200, 4)
    with open_rig() as rig:
        began, faults = time.monotonic(), Faults(rig, acknowledged, seed)
        verifier_key = rig.gateway.status()["log"]["verifier_key"]

        def strike(fault):
            time.sleep(seeds.uniform(0, 2 * pause))
            say(f"{time.monotonic() - began:6.0f} s  {fault.__name__.replace('_', ' ')}")
            faults.strike(fault)

        with load(rig, acknowledged, seeds):
            for fault in chain(FATAL, cycle([*SURVIVED[:4], *FATAL, *SURVIVED[4:], *FATAL])):
                strike(fault)
                if fault is FATAL[-1] and time.monotonic() - began > seconds * _SHARE_WITH_KILLS:
                    break
        caller = Caller(rig, acknowledged, seed)
        _use_each_way(caller)
        rests = [_rest(rig, caller)]
        while len(rests) < 2 or time.monotonic() - began < seconds:
            with load(rig, acknowledged, seeds):
                for fault in seeds.sample(SURVIVED, len(SURVIVED)):
                    strike(fault)
            rests.append(_rest(rig, caller))
            say(f"{time.monotonic() - began:6.0f} s  {rests[-1]}")

        files = {session: _files_in(rig, session) for session in acknowledged.files}
        rig.stop_gateway()
        with suppress(AssertionError):
            eventually(lambda: not rig.containers(), 20)
        return Evidence(
            acknowledged=acknowledged,
            heard=rig.witness.heard,
            paths_served=[seen["line"].split()[1] for seen in rig.site.seen],
            log=Path(shutil.copytree(rig.log_disk, keep_log_in / "audit")),
            verifier_key=verifier_key,
            records=rig.gateway.records(),
            files=files,
            rests=rests,
            containers_left=_described(rig.containers()),
            floods=faults.floods,
            recoveries=faults.recoveries,
            complaints=rig.complaints,
        )


def _use_each_way(caller):
    """So each is known to work, and all that it imports is in memory before the first rest."""
    for way in WAYS:
        eventually(lambda way=way: caller.use(way) in ("completed", "stored", "dropped"))


def _rest(rig, caller):
    eventually(lambda: caller.use(Caller.small) == "completed")
    process = psutil.Process(rig.gateway.process.pid)
    engine_port = int(rig.engine.env["DOCKER_HOST"].rpartition(":")[2])

    def look():
        waiting = (status := rig.gateway.status())["pool"]["waiting"]
        found = sorted(_described(rig.containers()), key=lambda text: "running" not in text)
        to_engine = sum(each.raddr[1:] == (engine_port,) for each in process.net_connections())
        megabytes, descriptors = round(rig.gateway.memory_mb(), 1), process.num_fds() - to_engine
        looks.append(Rest(megabytes, descriptors, to_engine - waiting, found[waiting:]))
        return not status["tasks"] and len(found) == waiting

    looks = []
    with suppress(AssertionError):
        eventually(look, 30)
    return looks[-1]


def _described(containers):
    return [f"{container['Id'][:12]} ({container['State']})" for container in containers]


def _files_in(rig, session):
    response = rig.gateway.http.get(f"/v1/sessions/{session}/workspace")
    if not response.is_success:
        return {}
    with tarfile.open(fileobj=io.BytesIO(response.content)) as archive:
        return {m.name: sha256(archive.extractfile(m).read()).hexdigest() for m in archive}
