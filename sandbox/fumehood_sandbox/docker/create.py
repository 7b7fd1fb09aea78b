"""The profile, in the words of Docker's API.

The request is written out in full. The `docker` package's helpers would add defaults that hurt,
such as the operator's proxy credentials in the container's environment.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from ..engine import Image
from ..profile import GROUP, HOSTNAME, MAX_OPEN_FILES, MAX_PROCESSES, USER, Profile
from ..runner.wire import LENT, WORKSPACE

# Under gVisor the cgroup counts the sandbox's own threads, and the runner limits the processes.
_GVISOR_THREADS = 8 * MAX_PROCESSES


def is_gvisor(runtime: str | None) -> bool:
    """A name proves nothing: under any other runtime, the proof refuses the higher limit."""
    return any(word in (runtime or "") for word in ("runsc", "gvisor"))


def request(
    image: Image,
    etc_volume: str,
    profile: Profile,
    command: Sequence[str],
    labels: Mapping[str, str],
    runtime: str | None,
) -> dict[str, Any]:
    # Each VOLUME of an image would otherwise be a writable folder on the host's disk.
    covered_volumes = {point: "ro,size=4k" for point in image.volumes or () if point != "/etc"}
    ours = {"/etc": etc_volume} | ({LENT: image.lent_python} if image.lent_python else {})
    return {
        "Image": image.digest,
        "Entrypoint": list(command),
        "Cmd": [],
        "Healthcheck": {"Test": ["NONE"]},
        "User": f"{USER}:{GROUP}",
        "WorkingDir": WORKSPACE,
        "Hostname": HOSTNAME,
        "Env": [f"{name}={value}" for name, value in profile.environment.items()],
        "Labels": dict(labels),
        "OpenStdin": True,
        "StdinOnce": True,  # the runner sees end of file when the gateway dies
        "AttachStdin": True,
        "StopSignal": "SIGKILL",
        "NetworkDisabled": True,  # halves the cost; the namespace is private either way
        "HostConfig": {
            "NetworkMode": "none",
            "Dns": ["127.0.0.1"],  # or the host's resolvers would be copied in
            "DnsSearch": ["."],
            "IpcMode": "none",
            "ReadonlyRootfs": True,
            "Tmpfs": covered_volumes | profile.tmpfs,
            "Mounts": [_volume(name, point, read_only=True) for point, name in ours.items()],
            "CapDrop": ["ALL"],
            "SecurityOpt": ["no-new-privileges"],
            "Init": False,
            "Memory": profile.memory_bytes,
            "MemorySwap": profile.memory_bytes,
            "CpuPeriod": 100_000,
            "CpuQuota": round(profile.cpus * 100_000),
            "PidsLimit": _GVISOR_THREADS if is_gvisor(runtime) else MAX_PROCESSES,
            "Ulimits": [
                {"Name": "nofile", "Soft": MAX_OPEN_FILES, "Hard": MAX_OPEN_FILES},
                {"Name": "core", "Soft": 0, "Hard": 0},
            ],
            "LogConfig": {"Type": "none"},  # or outputs would land in the engine's logs
            "AutoRemove": True,
            "Runtime": runtime or "",
        },
    }


def lending_request(
    helper: str, volume: str, command: Sequence[str], labels: Mapping[str, str]
) -> dict[str, Any]:
    """For the container that fills a volume with the helper image's Python. It runs no tool."""
    return {
        "Image": helper,
        "Entrypoint": list(command),
        "Cmd": [],
        "User": "0:0",
        "Labels": dict(labels),
        "HostConfig": {
            "NetworkMode": "none",
            "ReadonlyRootfs": True,
            "Mounts": [_volume(volume, LENT, read_only=False)],
            "CapDrop": ["ALL"],
            "SecurityOpt": ["no-new-privileges"],
            "LogConfig": {"Type": "json-file"},
        },
    }


def idle_request(image: str, volume: str | None = None) -> dict[str, Any]:
    """For a container that never starts: files are just copied out of it, or into its volume."""
    return {
        "Image": image,
        "Entrypoint": ["none"],
        "NetworkDisabled": True,
        "HostConfig": {"Mounts": [_volume(volume, LENT, read_only=False)] if volume else []},
    }


def _volume(name: str, point: str, read_only: bool) -> dict[str, Any]:
    options = {"NoCopy": True}  # or an image could fill it
    mount = {"Type": "volume", "Source": name, "Target": point, "VolumeOptions": options}
    return mount | {"ReadOnly": read_only}
