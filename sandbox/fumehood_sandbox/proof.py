"""Judges what a runner saw from inside its container, before the container is given any work.

An engine may drop a restriction that it cannot enforce and go on with a warning, and an image can
ask for mounts of its own. So nothing is taken on the engine's word.
"""

import re
from collections.abc import Callable, Mapping

from .errors import ProfileError
from .profile import GROUP, MAX_OPEN_FILES, MAX_PROCESSES, USER, Profile
from .runner.wire import WRITABLE

_MESSAGE_QUEUES = "/dev/mqueue"  # private to the container, and bounded by the kernel


def check(facts: Mapping[str, str], profile: Profile) -> None:
    def status(name: str) -> list[str]:
        return re.findall(rf"^{name}:(.*)", facts["status"], re.MULTILINE)[0].split()  # type: ignore[no-any-return]

    def cpus() -> float:
        quota, period = map(int, facts["cpu"].split())
        return quota / period

    def open_files() -> int:
        return int(re.findall(r"Max open files +\S+ +(\S+)", facts["limits"])[0])

    demands: dict[str, Callable[[], bool]] = {
        "no network but loopback": lambda: facts["interfaces"] == "lo",
        "a read-only root": lambda: facts["root_read_only"] == "1",
        "no writable mount but its own": lambda: (
            set(facts["writable"].split()) - {_MESSAGE_QUEUES} == set(WRITABLE)
        ),
        "size-limited tmpfs": lambda: all(
            point in facts["tmpfs"].split() and int(facts[f"size {point}"]) <= profile.folder_bytes
            for point in WRITABLE
        ),
        "an unprivileged user": lambda: (
            set(status("Uid")) == {str(USER)}
            and {*status("Gid"), *status("Groups")} == {str(GROUP)}
        ),
        "no capabilities": lambda: (
            not any(int(status(name)[0], 16) for name in ("CapPrm", "CapEff", "CapBnd"))
        ),
        "no-new-privileges": lambda: status("NoNewPrivs") == ["1"],
        "a seccomp filter": lambda: status("Seccomp") == ["2"],
        "a runner that tool code cannot reach": lambda: (
            facts["pid"] == "1" and facts["dumpable"] == "0"
        ),
        "a memory limit": lambda: int(facts["memory"]) <= profile.memory_bytes,
        "no swap": lambda: (
            facts["swap"] == "0"
            or facts["memory_and_swap"] == facts["memory"]
            or facts["host_swap"] == "0"
        ),
        "a CPU limit": lambda: 0 < cpus() <= profile.cpus + 0.001,
        "a process limit": lambda: int(facts["processes"]) <= MAX_PROCESSES,
        "a limit on open files": lambda: open_files() <= MAX_OPEN_FILES,
    }
    if unmet := [demand for demand, holds in demands.items() if not _is_proved(holds)]:
        raise ProfileError(
            f"containers of {profile.image} on this engine lack: {', '.join(unmet)}. Nothing will "
            "run in them. `docker info` lists what the engine cannot enforce; a rootless one needs "
            "cgroup v2 with the cpu, memory and pids controllers delegated"
        )


def _is_proved(holds: Callable[[], bool]) -> bool:
    try:
        return holds()
    except (ValueError, LookupError, ZeroDivisionError):  # the fact is absent, or says "max"
        return False
