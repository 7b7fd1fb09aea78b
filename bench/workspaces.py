"""A call that changes one file of a large workspace."""

import os
import time
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from fumehood_sdk import tar
from tests.harness.gateway import Gateway, calls

from . import timing
from .client import Client, new_gateway

_FILE_BYTES = 10_000
_CHANGE = ("shell_command", {"command": "date +%N >> src/0/0.bin"})
_CALLS_IN_SCOPE = 20


def one_file_changed() -> Iterator[str]:
    yield "| files | upload s | download s | new container ms | task scope ms | gateway's peak MB |"
    yield "|--:|--:|--:|--:|--:|--:|"
    for files, memory_mb in ((500, 1024), (5000, 1024), (50_000, 2048)):
        with new_gateway(FUMEHOOD_SANDBOX__MEMORY_MB=str(memory_mb)) as gateway:
            yield _measure(gateway, files)


def _measure(gateway: Gateway, files: int) -> str:
    def members() -> Iterator[tar.Member]:
        for number in range(files):
            content = [os.urandom(_FILE_BYTES)]
            yield tar.Member(
                f"src/{number // 50}/{number}.bin", "file", 0o644, _FILE_BYTES, 1, content
            )

    path, client = "/v1/sessions/s/workspace", Client(gateway.url, gateway.token)
    archive = list(tar.pack(members()))
    upload = timing.once(lambda: gateway.http.put(path, content=iter(archive)).raise_for_status())
    download = timing.once(lambda: gateway.http.get(path).raise_for_status())

    new = timing.spaced(partial(client.run, calls(_CHANGE, session_id="s")), 7, 1)

    # From one result to the next, as the caller sees them, so that recording and saving count.
    gateway.allow("shell_command", scope="task")
    task = calls(*[_CHANGE] * _CALLS_IN_SCOPE, session_id="s", sandbox={"scope": "task"})
    times = [
        time.perf_counter() for event in gateway.sdk.stream(**task) if event.type == "tool_result"
    ]
    in_scope = [(later - earlier) * 1000 for earlier, later in pairwise(times)]
    return (
        f"| {files:,} ({files * _FILE_BYTES // 10**6} MB) | {upload / 1000:.2f} "
        f"| {download / 1000:.2f} | {timing.median(new):.0f} | {timing.median(in_scope):.0f} "
        f"| {gateway.peak_memory_mb():.0f} |"
    )
