"""Each fault shows that it bit, puts things right, and waits until a call works again."""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import takewhile
from typing import NamedTuple

import docker

from tests.harness.gateway import eventually

from .callers import LARGE_FILE, Caller, marked
from .rig import QUEUE
from .witness import new_mark


class Flood(NamedTuple):
    ahead: int
    """The loud key's calls that had yet to run when the quiet key's was queued."""
    served_first: int
    was_refused: bool


class Faults:
    def __init__(self, rig, acknowledged, seed):
        self.floods = []
        self.recoveries = {}
        """By fault, the seconds from each one's end to the next call that worked."""
        self._rig = rig
        self._caller = Caller(rig, acknowledged, seed)
        self._victim = Caller(rig, acknowledged, seed)
        self._loud = Caller(rig, acknowledged, seed, rig.tokens["loud"])
        self._quiet = Caller(rig, acknowledged, seed, rig.tokens["quiet"])

    def strike(self, fault):
        fault(self)
        began = time.monotonic()
        eventually(lambda: self._caller.use(Caller.run) == "completed" or time.sleep(0.2), 90)
        self.recoveries.setdefault(fault.__name__, []).append(time.monotonic() - began)

    def kill_gateway_with_log_disk_full(self):
        """What waited in memory for the disk is lost with it."""
        with self._during_a_call():
            self.fill_log_disk(meanwhile=self._rig.gateway.kill)
            self._rig.stop_gateway()
            self._rig.gateway.start()

    def kill_gateway(self):
        with self._during_a_call():
            self._rig.gateway.kill()
            self._rig.stop_gateway()
            self._rig.gateway.start()

    def restart_engine(self):
        with self._during_a_call():
            self._rig.engine.stop()
            self._rig.engine.start().close()

    def kill_containers(self):
        with self._during_a_call():
            for container in self._rig.containers():
                with suppress(docker.errors.APIError):  # it has not started, or has just ended
                    self._rig.api.kill(container["Id"])

    def fill_log_disk(self, meanwhile=lambda: None):
        with self._full(self._rig.log_disk, Caller.run, "log_unavailable"):
            time.sleep(1)
            meanwhile()

    def fill_store_disk(self):
        with self._full(
            self._rig.store_disk, Caller.upload, "storage_unavailable", size=LARGE_FILE
        ):
            time.sleep(2)

    def stall_model(self):
        self._rig.model.stalls.set()
        outcome = self._caller.use(Caller.agent)
        self._rig.model.stalls.clear()
        assert outcome == "timeout", outcome

    def drop_clients(self):
        for _ in range(3):
            self._caller.use(Caller.dropped)

    def flood(self):
        """Fairness is counted in calls and not in seconds, so a slow machine changes nothing."""
        loud, is_refused = {}, False
        while not is_refused and len(loud) < 10 * QUEUE:
            mark = new_mark("loud")
            answer = self._loud.http.post("/v1/tasks", json=marked(mark, "time.sleep(0.3)"))
            if not (is_refused := answer.status_code == 429):
                loud[mark] = answer.json()["task_id"]
        quiet = new_mark("quiet")
        task_id = self._quiet.http.post("/v1/tasks", json=marked(quiet)).json()["task_id"]
        ahead = loud.keys() - {heard.mark for heard in self._rig.witness.heard}
        self._quiet.http.get(f"/v1/tasks/{task_id}/events")
        for task_id in loud.values():
            self._loud.http.get(f"/v1/tasks/{task_id}/events")
        before = takewhile(quiet.__ne__, (heard.mark for heard in self._rig.witness.heard))
        self.floods.append(Flood(len(ahead), len(ahead.intersection(before)), is_refused))

    @contextmanager
    def _during_a_call(self):
        """Its caller asks again, which tempts the gateway to run it twice."""

        def begin():
            mark = new_mark("victim")
            outcome = thread.submit(self._victim.use, Caller.repeated, mark, seconds=80)
            eventually(lambda: outcome.done() or self._rig.witness.has_heard(mark))
            return None if outcome.done() else outcome

        with ThreadPoolExecutor(1) as thread:
            outcome = eventually(begin)
            yield
        assert outcome.result() != "completed"

    @contextmanager
    def _full(self, disk, way, refusal, **options):
        filler = disk / "filler"

        def is_refused():
            fill = ["dd", "if=/dev/zero", f"of={filler}", "bs=1M", "oflag=append", "conv=notrunc"]
            subprocess.run(fill, capture_output=True)
            time.sleep(0.1)
            return self._caller.use(way, **options) == refusal

        eventually(is_refused)
        yield
        filler.unlink()


FATAL = [Faults.kill_gateway, Faults.kill_gateway_with_log_disk_full]
SURVIVED = [
    Faults.kill_containers,
    Faults.fill_log_disk,
    Faults.restart_engine,
    Faults.stall_model,
    Faults.fill_store_disk,
    Faults.drop_clients,
    Faults.flood,
]
"""Those that leave the gateway's process running."""
