"""`./dev soak [MINUTES]`."""

import argparse
import shutil
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from tests.harness.engines import build_default_image

from .checks import CHECKS
from .rig import CAN_RUN, NEEDS
from .run import soak

_CASES_SHOWN = 5


def figures(evidence):
    acknowledged, by_way = evidence.acknowledged, defaultdict(list)
    for (way, outcome), count in acknowledged.outcomes.most_common():
        by_way[way].append(f"{count} {outcome}")
    yield from (f"{way}: {', '.join(counts)}" for way, counts in by_way.items())
    for fault, seconds in evidence.recoveries.items():
        name = fault.replace("_", " ")
        yield f"{name}: {len(seconds)} times; a call worked again within {max(seconds):.1f} s"
    files = sum(map(len, acknowledged.files.values()))
    yield f"{len(evidence.heard)} calls ran, and the log has {len(evidence.records)} records"
    yield f"{len(acknowledged.receipts)} receipts and {files} files were acknowledged"
    yield f"megabytes at rest: {[rest.megabytes for rest in evidence.rests]}"
    yield f"descriptors at rest: {[rest.descriptors for rest in evidence.rests]}"
    yield f"and idle connections to the engine: {[rest.to_engine for rest in evidence.rests]}"
    turns = ", ".join(f"{flood.served_first} of {flood.ahead}" for flood in evidence.floods)
    yield f"calls of a flood that ran before another key's: {turns}"


def main():
    parser = argparse.ArgumentParser("./dev soak", description="Mixed load under faults.")
    parser.add_argument("minutes", type=float, nargs="?", default=20)
    parser.add_argument("--seed", type=int, default=0, help="for the order of calls and faults")
    options = parser.parse_args()
    if not CAN_RUN:
        return f"the soak needs {NEEDS}"
    folder = Path(tempfile.mkdtemp(prefix="fumehood-soak-"))
    build_default_image()

    evidence = soak(
        options.minutes * 60, folder, options.seed, lambda line: print(line, flush=True)
    )
    print("", *figures(evidence), "", sep="\n")
    failures = 0
    for check in CHECKS:
        cases = list(check(evidence))
        failures += bool(cases)
        print("FAILED" if cases else "ok    ", check.__name__.replace("_", " "))
        for case in cases[:_CASES_SHOWN]:
            print("        ", case)
    if failures:
        (folder / "serve.log").write_text(evidence.complaints)
        return f"{failures} checks failed; the logs are in {folder}"
    shutil.rmtree(folder)
    return 0


sys.exit(main())
