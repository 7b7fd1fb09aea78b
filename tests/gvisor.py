"""`./dev test gvisor [PYTEST ARGS]`: the sandbox and proxy tests, under gVisor."""

import sys

from tests.e2e.private_engine import running_engine
from tests.harness.engines import build_default_image, run_suite

if __name__ == "__main__":
    build_default_image()
    with running_engine(over_tls=False) as engine:
        sys.exit(run_suite(engine.env | {"TEST_GVISOR": "1"}, "tests/sandbox/test_proof.py"))
