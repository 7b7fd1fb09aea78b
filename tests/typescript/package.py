"""Builds the TypeScript SDK. `python -m tests.typescript.package` makes its types anew."""

import fcntl
import subprocess
import tempfile
from functools import cache
from hashlib import sha256
from pathlib import Path

from tests.harness.gateway import Gateway

HERE = Path(__file__).parent
PACKAGE = HERE.parents[1] / "sdk/typescript"
SCHEMA = PACKAGE / "src/schema.ts"


def run(*command: object, stdin: str = "") -> str:
    words = list(map(str, command))
    done = subprocess.run(words, cwd=PACKAGE, input=stdin, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def _once(name: str, inputs: list[Path], *command: str) -> None:
    """Test processes take turns, so that none rebuilds what another is running."""
    stamp = PACKAGE / f"node_modules/.{name}.stamp"
    with (PACKAGE / "package.json").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        digest = sha256(b"".join(path.read_bytes() for path in sorted(inputs))).hexdigest()
        if not stamp.exists() or stamp.read_text() != digest:
            run(*command)
            stamp.write_text(digest)


def install() -> None:
    options = ["--ignore-scripts", "--no-audit", "--prefer-offline"]
    _once("install", [PACKAGE / "package-lock.json"], "npm", "ci", *options)


@cache
def build() -> None:
    install()
    _once("build", [*PACKAGE.glob("src/**/*.ts"), *PACKAGE.glob("*.json")], "npm", "run", "build")


def types_of(gateway: Gateway) -> str:
    install()
    return run("node", "scripts/generate.mjs", stdin=gateway.http.get("/openapi.json").text)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Gateway(Path(folder)) as started:
        SCHEMA.write_text(types_of(started))
