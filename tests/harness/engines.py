"""The engine under test: Docker, unless `./dev test gvisor` or `./dev test cluster` chose one."""

import asyncio
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

import docker

from fumehood.gateway import container_owner
from fumehood_sandbox.docker import DockerEngine
from tests.cluster.cluster import Cluster

from . import gateway
from .gateway import Json

CLUSTER = Cluster(Path(folder)) if (folder := os.environ.get("TEST_CLUSTER")) else None
IS_GVISOR = bool(os.environ.get("TEST_GVISOR"))
GVISOR = {"FUMEHOOD_SANDBOX__RUNTIME": "runsc"}
ENGINE_ENV = CLUSTER.env if CLUSTER else GVISOR if IS_GVISOR else {}

# The sandbox and proxy tests, which every engine has to pass, and those that CI has time for.
_SUITE = [
    f"tests/e2e/test_{name}.py"
    for name in ("isolation", "commands", "files", "python", "images", "egress", "home", "git")
]
_ESSENTIAL = (
    *("there_is_no_network", "root_is_read_only", "reach_the_runner", "its_own_call"),
    *(
        "calls_share_a_container",
        "an_overrun",
        "(hits_a_limit and full)",
        "(out_of_memory and exec)",
    ),
    *("mmap", "no_glibc", "secret_is_swapped", "test_cluster", "(looser and limit)"),
    *("resolves_localhost", "changes_are_on_record", "(clean_repository and plain)"),
)


class Gateway(gateway.Gateway):
    def __init__(self, root: Path, env: Mapping[str, str] | None = None, *flags: str) -> None:
        super().__init__(root, {**ENGINE_ENV, **(env or {})}, *flags)

    def containers(self) -> list[Json]:
        if not CLUSTER:
            return super().containers()
        key = self.records("log.created")[0]["verifier_key"]
        pods = CLUSTER.pods(f"fumehood.gateway={container_owner(key, self.data)}")
        return [pod | {"Id": pod["metadata"]["name"]} for pod in pods]


def build_default_image() -> None:
    asyncio.run(DockerEngine("tests").find_image("fumehood/default", print))


def run_suite(env: Mapping[str, str], *more: str) -> int:
    """Passes this program's arguments on to pytest."""
    arguments = ["-k", " or ".join(_ESSENTIAL)] if sys.argv[1:] == ["--essential"] else sys.argv[1:]
    command = [sys.executable, "-m", "pytest", *_SUITE, *more, *arguments]
    return subprocess.run(command, env={**os.environ, **env}).returncode


def offer(api: docker.APIClient, image: str) -> None:
    """Makes an image of Docker's known to the engine under test."""
    if CLUSTER:
        CLUSTER.load(api.get_image(image))
