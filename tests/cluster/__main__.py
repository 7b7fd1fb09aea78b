"""`./dev test cluster [PYTEST ARGS]`: the sandbox and proxy tests, and faults, on a cluster."""

import signal
import sys

from tests.harness.engines import build_default_image, run_suite

from .cluster import running_cluster

signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the cluster is removed
build_default_image()
with running_cluster() as cluster:
    sys.exit(run_suite({"TEST_CLUSTER": str(cluster.folder)}, "tests/cluster/test_cluster.py"))
