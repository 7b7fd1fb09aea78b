"""Builds the default image: Python, pip, venv, bash, git and curl."""

import io
import platform
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from docker import APIClient
from docker.errors import APIError

from ..errors import EngineError

NAME = "fumehood/default"
LABEL = "fumehood.resolves-localhost"

_BASE = (
    "python:3.13-slim-bookworm"
    "@sha256:01f42367a0a94ad4bc17111776fd66e3500c1d87c15bbd6055b7371d39c124fb"
)
_PACKAGES = ["ca-certificates", "curl", "git", "libnss-myhostname"]  # the last resolves localhost
_PYTHON_PACKAGES = ["python-is-python3", "python3", "python3-pip", "python3-venv"]
_APT_SOURCES = ["sources.list.d/debian.sources", "sources.list.d/ubuntu.sources", "sources.list"]

# The base ships no bytecode, and a read-only root could never cache any.
_DOCKERFILE = f"""\
FROM {_BASE}
RUN apt-get update && apt-get install -y --no-install-recommends {" ".join(_PACKAGES)} \\
 && rm -rf /var/lib/apt/lists/* \\
 && python3 -m compileall -q "$(python3 -c 'import os; print(os.path.dirname(os.__file__))')"
LABEL {LABEL}=true
"""

Say = Callable[[str], object]


def build(api: APIClient, say: Say) -> None:
    say(f"Building the image {NAME}. This takes about a minute, once.")
    try:
        _from_python_base(api, say)
    except (EngineError, APIError) as error:
        say(f"Using this machine's apt packages, as the Python base cannot be used: {error}")
        _from_apt_packages(api, say)
    say(f"Built {NAME}.")


def _from_python_base(api: APIClient, say: Say) -> None:
    if not api.networks(names=["bridge"]):
        raise EngineError("the engine gives a build no network")
    steps = api.build(
        fileobj=io.BytesIO(_DOCKERFILE.encode()), tag=NAME, forcerm=True, decode=True, timeout=600
    )
    for step in steps:
        if "error" in step:
            raise EngineError(step["error"])
        if line := ("" if step.get("progress") else step.get("stream", step.get("status", ""))):
            say(line.rstrip())


def _from_apt_packages(api: APIClient, say: Say) -> None:
    sources = [path for name in _APT_SOURCES if (path := Path("/etc/apt", name)).exists()]
    if not sources or not shutil.which("mmdebstrap"):
        raise EngineError(
            f"cannot build {NAME}: it takes either a registry, or Debian or Ubuntu with "
            "`apt-get install mmdebstrap`. Or name an image of your own that has Python 3.9 or "
            "later: fumehood config set sandbox.images.default IMAGE"
        )
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder, "root.tar")
        command = [
            "mmdebstrap",
            "--variant=essential",
            f"--include={','.join(_PACKAGES + _PYTHON_PACKAGES)}",
            "--dpkgopt=path-exclude=/usr/share/doc/*",
            "--dpkgopt=path-exclude=/usr/share/locale/*",
            '--customize-hook=rm -f "$1"/usr/lib/python3*/EXTERNALLY-MANAGED',
            # The machine's names, and any credentials in its apt sources, stay out of the image.
            '--customize-hook=cd "$1"/etc && rm -rf apt/sources.list* resolv.conf hostname',
            platform.freedesktop_os_release().get("VERSION_CODENAME", "stable"),
            str(archive),
            str(sources[0]),
        ]
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, errors="replace"
        ) as process:
            for line in process.stderr or ():
                say(line.rstrip())
        if process.returncode:
            raise EngineError(f"cannot build {NAME}: mmdebstrap failed; its messages are above")
        api.import_image(str(archive), NAME, changes=[f"LABEL {LABEL}=true"])
