"""`run` on a git repository: the whole command, from its start to its exit."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tests.harness.gateway import Gateway

from . import timing
from .client import new_gateway

_FILE_BYTES = 2000
_ROUNDS = 3


def round_trips() -> Iterator[str]:
    yield "| tracked files | `--upload .` s | again, to its session s | and `--artifact .` s |"
    yield "|--:|--:|--:|--:|"
    for files in (500, 5000, 50_000):
        with new_gateway() as gateway, tempfile.TemporaryDirectory() as folder:
            _make_repository(Path(folder), files)
            rounds = [_measure(gateway, folder, f"s{number}") for number in range(_ROUNDS)]
        ranges = (f"{min(each):.2f}-{max(each):.2f}" for each in zip(*rounds, strict=True))
        yield f"| {files:,} | {' | '.join(ranges)} |"


def _make_repository(root: Path, files: int) -> None:
    for number in range(files):
        path = root / f"src/{number // 50}/{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(os.urandom(_FILE_BYTES // 2).hex())
    (root / ".gitignore").write_text("*.log\nbuild/\n")
    for words in (["init", "--quiet"], ["add", "--all"]):
        subprocess.run(["git", *words], cwd=root, check=True)


def _measure(gateway: Gateway, folder: str, session: str) -> list[float]:
    def seconds(*options: str) -> float:
        run = ["run", "--session", session, "--upload", folder, *options]
        change = ["sh", "-c", "date +%N >> src/0/0.txt"]
        return timing.once(lambda: gateway.cli(*run, *change).check_returncode()) / 1000

    return [seconds(), seconds(), seconds("--artifact", ".", "--output", folder)]
