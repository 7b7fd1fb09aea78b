"""The audit log at a million records, beside one `jq` pass over the same files."""

import asyncio
import random
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import uvloop

from fumehood.storage import signer_in
from fumehood.store.database import Database
from fumehood.store.tasks import TaskTable
from fumehood_audit import Actor, Log
from fumehood_secrets import KeySources, Vault
from tests.harness.gateway import FUMEHOOD, Gateway, Json, shell

from . import timing
from .client import new_gateway

_RECORDS = 1_000_000
_WRITERS = 64
_JQ = 'select(.actor.key == "key7" and .decision == "deny")'
_SEARCHES = {
    "key and decision, as `jq` above": "key=key7&decision=deny",
    "a rare word": "words=case4242",
    "two common terms that never meet": "decision=allow&status=ok",
    "a label and a folder": "label=commit%3D77&path=src",
    "a common term, early in the log": "tool=shell_command&until={early}",
}


def at_a_million() -> Iterator[str]:
    with new_gateway() as gateway:
        gateway.run(shell("mkdir src; echo a > src/a.py; echo ok", labels={"commit": "0"}))
        samples, start_small = gateway.records()[-4:], _restart(gateway)
        receipt_small = _median(gateway, "/v1/audit/receipts/1")
        gateway.stop()
        rate, early = uvloop.run(_fill(gateway, samples))
        segments = sorted((gateway.data / "audit").glob("*.jsonl"))
        megabytes = sum(path.stat().st_size for path in segments) // 10**6
        yield f"| {_RECORDS:,} records, {megabytes} MB | | times as fast as `jq` |\n|---|--:|--:|"
        yield f"| durable records a second, {_WRITERS} writers | {rate:,.0f} | |"

        jq, _ = _time_command(["jq", "-c", _JQ, *map(str, segments)], gateway)
        verify, memory = _time_command([FUMEHOOD, "audit", "verify"], gateway)
        yield f"| one `jq` filter pass | {jq:.1f} s | |"
        yield f"| `audit verify` | {verify:.1f} s, {memory:.0f} MB | {jq / verify:.1f} |"
        start = _restart(gateway)
        yield f"| starting `serve` | {start:.1f} s ({start_small:.1f} s on a new log) | |"
        seconds = timing.once(lambda: gateway.owner.request("GET", "/v1/audit")) / 1000
        size = (gateway.data / "audit-index.sqlite").stat().st_size // 10**6
        yield f"| building the index from nothing | {seconds:.0f} s, {size} MB on disk | |"
        for name, query in _SEARCHES.items():
            median = _median(gateway, f"/v1/audit?{query.format(early=early)}")
            yield f"| search: {name} | {median:.1f} ms | {jq * 1000 / median:,.0f} |"
        receipt = _median(gateway, f"/v1/audit/receipts/{_RECORDS // 3}")
        yield f"| a receipt | {receipt:.1f} ms ({receipt_small:.1f} ms on a new log) | |"


def open_log(gateway: Gateway) -> Log:
    """Of a gateway that is stopped."""
    sources = KeySources(gateway.data, gateway.root / "config/fumehood")
    return Log(gateway.data / "audit", signer_in(Vault.open(gateway.data / "secrets.enc", sources)))


def own_fields(record: Json) -> Json:
    common = ("seq", "v", "time", "event", "actor", "salt")
    return {name: value for name, value in record.items() if name not in common}


async def _fill(gateway: Gateway, samples: list[Json]) -> tuple[float, str]:
    """Copies of a real task's four records, with other keys, ids and words. Each is waited for."""
    log, chance = open_log(gateway), random.Random(1)  # noqa: S311
    kinds = [(record["event"], own_fields(record)) for record in samples]

    async def writer() -> None:
        while log.size < _RECORDS:
            n = chance.getrandbits(96)
            actor = Actor(key=f"key{n % 50}", credential=f"fh_{n % 50:016x}", address="192.0.2.1")
            varied: list[Json] = [
                {"labels": {"commit": str(n % 1009)}},
                {
                    "arguments": {
                        "command": f"pytest -q tests/test_{n % 997}.py -k case{n % 99991}"
                    },
                    "decision": "deny" if n % 53 == 0 else "allow",
                },
                {},
                {},
            ]
            for (event, fields), more in zip(kinds, varied, strict=True):
                await log.commit(
                    log.append(event, actor, {**fields, **more, "task_id": f"task_{n:024x}"})
                )

    began = time.perf_counter()
    await asyncio.gather(*(writer() for _ in range(_WRITERS)))
    rate, early = log.size / (time.perf_counter() - began), next(log.read(5000))["time"]
    await log.close()
    with closing(Database(gateway.data / "store")) as database:  # as those tasks would have done
        TaskTable(database).note_known_seq(log.size)
    return rate, early


def _restart(gateway: Gateway) -> float:
    gateway.stop()
    return timing.once(gateway.start) / 1000


def _median(gateway: Gateway, path: str) -> float:
    return timing.median(timing.spaced(partial(gateway.owner.request, "GET", path), 11, 0.1))


def _time_command(command: list[str], gateway: Gateway) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    began, peak = time.perf_counter(), 0
    with subprocess.Popen(command, env=gateway.env, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max([peak, *map(int, re.findall(r"VmHWM:\s+(\d+)", status))])
            time.sleep(0.02)
    if process.returncode:
        raise RuntimeError(f"{command[0]} failed")
    return time.perf_counter() - began, peak / 1024
