"""Times one peer, in the peers' own environment: `python -m bench.peers NAME IMAGE`.

Each runs `print(1)` in a new container with no network, in the fastest way that we found for it.
"""

import json
import logging
import os
import subprocess
import sys

from . import timing

CODE = "print(1)"


def docker_run(image: str) -> timing.Call:
    command = ["docker", "run", "--rm", "--network", "none", "--read-only", image]
    return lambda: _check(subprocess.check_output([*command, "python3", "-c", CODE]))


def epicbox(image: str) -> timing.Call:
    import epicbox
    import structlog

    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR))
    epicbox.configure([epicbox.Profile("python", image)], docker_url=os.environ.get("DOCKER_HOST"))
    return lambda: _check(epicbox.run("python", f"python3 -c '{CODE}'")["stdout"])


def llm_sandbox(image: str) -> timing.Call:
    from llm_sandbox import SandboxSession

    def call() -> None:
        with SandboxSession(
            lang="python",
            image=image,
            keep_template=True,
            skip_environment_setup=True,
            runtime_configs={"stop_signal": "SIGKILL", "network_mode": "none", "command": "sh"},
        ) as session:
            _check(session.run(CODE).stdout.encode())

    return call


def _check(stdout: bytes) -> None:
    if stdout != b"1\n":
        raise RuntimeError(f"the peer printed {stdout!r}")


PEERS = {"docker run": docker_run, "epicbox": epicbox, "llm-sandbox": llm_sandbox}

if __name__ == "__main__":
    call = PEERS[sys.argv[1]](sys.argv[2])
    json.dump([timing.spaced(call), timing.saturated(lambda: call)], sys.stdout)
