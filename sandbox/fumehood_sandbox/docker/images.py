"""Finds images, and builds the default one: Python and the usual tools, and any more packages."""

import io
import json
import platform
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

from docker import APIClient
from docker.errors import APIError, ImageNotFound

from ..engine import DEFAULT_IMAGE
from ..errors import EngineError

_BASE = (
    "python:3.13-slim-bookworm"
    "@sha256:01f42367a0a94ad4bc17111776fd66e3500c1d87c15bbd6055b7371d39c124fb"
)
_PACKAGES = [
    *("ca-certificates", "curl", "git", "jq", "make", "patch", "procps", "ripgrep"),
    "libstdc++6",  # compiled wheels take it for granted
    "netbase",  # /etc/protocols and /etc/services
    "tzdata",
]
# Newer releases keep names such as US/Eastern apart. Where there is no such package, none matches.
_OLD_TIME_ZONES = "?exact-name(tzdata-legacy)"
_LABEL = "fumehood.recipe"
_RECIPE = sha256(" ".join([_BASE, *_PACKAGES]).encode()).hexdigest()[:12]
_PYTHON_PACKAGES = ["python-is-python3", "python3", "python3-pip", "python3-venv"]
_APT_SOURCES = ["sources.list.d/debian.sources", "sources.list.d/ubuntu.sources", "sources.list"]
_PIP_INSTALL = ["python3", "-m", "pip", "install", "--no-cache-dir", "--no-input"]

# The base ships no bytecode, and a read-only root could never cache any.
_DOCKERFILE = f"""\
FROM {_BASE}
RUN apt-get update && apt-get install -y --no-install-recommends {{packages}} \\
 && rm -rf /var/lib/apt/lists/* \\
 && python3 -m compileall -q "$(python3 -c 'import os; print(os.path.dirname(os.__file__))')"
LABEL {_LABEL}={_RECIPE}
"""

Say = Callable[[str], object]


def find(api: APIClient, name: str, say: Say) -> dict[str, Any]:
    """The default image is built if it is missing, and again if its recipe has changed."""
    try:
        found = api.inspect_image(name)
    except ImageNotFound:
        if name != DEFAULT_IMAGE:
            raise EngineError(
                f"the engine has no image {name}; get it with: docker pull {name}"
            ) from None
        build(api, name, say)
    else:
        if name != DEFAULT_IMAGE or not _is_outdated(found):
            return dict(found)
        try:
            build(api, name, say)
        except EngineError as error:
            say(f"Going on with the {name} of an earlier release, which has fewer tools: {error}")
    return dict(api.inspect_image(name))


def _is_outdated(image: dict[str, Any]) -> bool:
    """An image with none of our labels is the operator's own."""
    labels = (image.get("Config") or {}).get("Labels") or {}
    return any(name.startswith("fumehood.") for name in labels) and labels.get(_LABEL) != _RECIPE


def build(
    api: APIClient, name: str, say: Say, apt: Sequence[str] = (), pip: Sequence[str] = ()
) -> None:
    say(f"Building the image {name}. This takes about a minute, once.")
    packages, pip_install = [*_PACKAGES, *apt], [*_PIP_INSTALL, *pip] if pip else []
    try:
        _from_python_base(api, name, say, packages, pip_install)
    except (EngineError, APIError) as error:
        say(f"Using this machine's apt packages, as the build on the Python base failed: {error}")
        _from_apt_packages(api, name, say, packages, pip_install)
    say(f"Built {name}.")


def _from_python_base(
    api: APIClient, name: str, say: Say, packages: list[str], pip_install: list[str]
) -> None:
    if not api.networks(names=["bridge"]):
        raise EngineError("the engine gives a build no network")
    text = _DOCKERFILE.format(packages=shlex.join(packages))
    text += f"RUN {json.dumps(pip_install)}\n" if pip_install else ""
    file = io.BytesIO(text.encode())
    for step in api.build(fileobj=file, tag=name, forcerm=True, decode=True, timeout=600):
        if "error" in step:
            raise EngineError(step["error"])
        if line := ("" if step.get("progress") else step.get("stream", step.get("status", ""))):
            say(line.rstrip())


def _from_apt_packages(
    api: APIClient, name: str, say: Say, packages: list[str], pip_install: list[str]
) -> None:
    sources = [path for file in _APT_SOURCES if (path := Path("/etc/apt", file)).exists()]
    if not sources or not shutil.which("mmdebstrap"):
        raise EngineError(
            f"cannot build {name}: mend the failure above, or on Debian or Ubuntu run "
            "`apt-get install mmdebstrap`. Or name an image of your own: "
            "fumehood config set sandbox.images.default IMAGE"
        )
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder, "root.tar")
        command = [
            "mmdebstrap",
            "--variant=essential",
            f"--include={','.join(packages + _PYTHON_PACKAGES)}",
            f"--include={_OLD_TIME_ZONES}",
            "--dpkgopt=path-exclude=/usr/share/doc/*",
            "--dpkgopt=path-exclude=/usr/share/locale/*",
            '--customize-hook=rm -f "$1"/usr/lib/python3*/EXTERNALLY-MANAGED',
            *(_pip_hooks(pip_install) if pip_install else ()),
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
            raise EngineError(f"cannot build {name}: mmdebstrap failed; its messages are above")
        api.import_image(str(archive), name, changes=[f"LABEL {_LABEL}={_RECIPE}"])


def _pip_hooks(pip_install: list[str]) -> list[str]:
    """pip has this machine's variables, and for the install alone its trusted certificates."""
    trust = "PIP_CERT=/trust.pem REQUESTS_CA_BUNDLE=/trust.pem"
    return [
        "--customize-hook=upload /etc/ssl/certs/ca-certificates.crt /trust.pem",
        f'--customize-hook={trust} chroot "$1" {shlex.join(pip_install)} && rm "$1"/trust.pem',
    ]
