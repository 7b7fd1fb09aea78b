"""What the TypeScript SDK adds to a bare `/run` from Node."""

import json
from collections.abc import Iterator
from pathlib import Path

from tests.harness.gateway import python
from tests.typescript import package

from . import timing
from .client import new_gateway


def from_node(rounds: int = 40, pause: float = timing.PAUSE_SECONDS) -> Iterator[str]:
    package.build()
    with new_gateway() as gateway:
        plan = {
            "url": gateway.url,
            "rpcUrl": gateway.rpc_url,
            "key": gateway.new_credential("node", "submitter"),
            "task": python("print(1)"),
            "rounds": rounds,
            "pauseMs": pause * 1000,
        }
        printed = package.run("node", Path(__file__).with_suffix(".mjs"), stdin=json.dumps(plan))
    medians = {name: timing.median(samples) for name, samples in json.loads(printed).items()}
    bare = next(iter(medians.values()))
    yield "| `print(1)` from Node | median ms | added |\n|---|--:|--:|"
    yield from (f"| {name} | {ms:.1f} | {ms - bare:+.1f} |" for name, ms in medians.items())
