"""Times one peer, in the peers' own environment: `python -m bench.peers NAME IMAGE`.

Each runs `print(1)` with no network, in the fastest way that we found for it.
"""

import asyncio
import json
import logging
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from . import timing

CODE = "print(1)"
_OFFLINE = {"stop_signal": "SIGKILL", "network_mode": "none", "command": "sh"}


@contextmanager
def docker_run(image: str) -> Iterator[timing.Call]:
    command = ["docker", "run", "--rm", "--network", "none", "--read-only", image]
    yield lambda: _check(subprocess.check_output([*command, "python3", "-c", CODE]))


@contextmanager
def epicbox(image: str) -> Iterator[timing.Call]:
    import epicbox
    import structlog

    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR))
    epicbox.configure([epicbox.Profile("python", image)], docker_url=os.environ.get("DOCKER_HOST"))
    yield lambda: _check(epicbox.run("python", f"python3 -c '{CODE}'")["stdout"])


def _session(image: str) -> Any:
    from llm_sandbox import SandboxSession

    return SandboxSession(
        lang="python",
        image=image,
        keep_template=True,
        skip_environment_setup=True,
        runtime_configs=_OFFLINE,
    )


@contextmanager
def llm_sandbox(image: str) -> Iterator[timing.Call]:
    def call() -> None:
        with _session(image) as session:
            _check(session.run(CODE).stdout.encode())

    yield call


@contextmanager
def llm_sandbox_reused(image: str) -> Iterator[timing.Call]:
    with _session(image) as session:
        yield lambda: _check(session.run(CODE).stdout.encode())


@contextmanager
def autogen(image: str) -> Iterator[timing.Call]:
    """It has no option for the network, so this gives its containers none."""
    from unittest.mock import patch

    from autogen_core import CancellationToken
    from autogen_core.code_executor import CodeBlock
    from autogen_ext.code_executors.docker import DockerCommandLineCodeExecutor
    from docker.models.containers import ContainerCollection

    async def execute() -> bytes:
        blocks = [CodeBlock(CODE, "python")]
        return str(
            (await executor.execute_code_blocks(blocks, CancellationToken())).output
        ).encode()

    def create(self: Any, *args: Any, **kwargs: Any) -> Any:
        return plain_create(self, *args, **kwargs, network_mode="none", stop_signal="SIGKILL")

    plain_create, loop = ContainerCollection.create, asyncio.new_event_loop()
    with tempfile.TemporaryDirectory() as folder:
        executor = DockerCommandLineCodeExecutor(image, work_dir=folder)
        with patch.object(ContainerCollection, "create", create):
            loop.run_until_complete(executor.start())
        try:
            yield lambda: _check(loop.run_until_complete(execute()))
        finally:
            loop.run_until_complete(executor.stop())
            loop.close()


@contextmanager
def bare_cycle(image: str) -> Iterator[timing.Call]:
    """No peer, but the engine's own bound: create, start, wait and remove, for `true`."""
    import docker

    def call() -> None:
        config = api.create_host_config(network_mode="none", log_config={"type": "none"})  # type: ignore[arg-type, unused-ignore]
        made = api.create_container(image, ["true"], network_disabled=True, host_config=config)
        api.start(made["Id"])
        api.wait(made["Id"])
        api.remove_container(made["Id"])

    with docker.from_env().api as api:
        yield call


def _check(stdout: bytes) -> None:
    if stdout != b"1\n":
        raise RuntimeError(f"the peer printed {stdout!r}")


NEW_CONTAINER = {
    "epicbox": epicbox,
    "docker run": docker_run,
    "llm-sandbox": llm_sandbox,
    "the engine's bare cycle": bare_cycle,
}
REUSED_CONTAINER = {"autogen": autogen, "llm-sandbox, one session": llm_sandbox_reused}


def measure(name: str, image: str) -> timing.Regimes:
    peer = (NEW_CONTAINER | REUSED_CONTAINER)[name]
    with ExitStack() as stack:
        return timing.regimes(lambda: stack.enter_context(peer(image)), name in NEW_CONTAINER)


if __name__ == "__main__":
    json.dump(measure(*sys.argv[1:]), sys.stdout)
