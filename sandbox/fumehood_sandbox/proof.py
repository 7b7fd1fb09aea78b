"""Judges what a runner saw from inside its container, before the container is given any work.

An engine may drop a restriction that it cannot enforce and go on with a warning, and an image can
ask for mounts of its own. So nothing that can be seen from inside is taken on the engine's word.
"""

import re
from collections.abc import Callable, Mapping

from .engine import Started
from .errors import ProfileError
from .profile import GROUP, MAX_OPEN_FILES, MAX_PROCESSES, USER, Profile
from .runner.wire import WRITABLE

_MESSAGE_QUEUES = "/dev/mqueue"  # private to the container, and bounded by the kernel


def stray_mounts(facts: Mapping[str, str]) -> set[str]:
    return set(facts.get("writable", "").split()) - {_MESSAGE_QUEUES, *WRITABLE}


def check(facts: Mapping[str, str], profile: Profile, started: Started, advice: str) -> None:
    is_gvisor = facts.get("gvisor") == "1"
    if is_gvisor:  # its CPU and swap limits are on the sandbox as a whole, and do not show inside
        facts = {**facts, "cpu": "", "host_swap": "", **started.account}

    def status(name: str) -> list[str]:
        return re.findall(rf"^{name}:(.*)", facts["status"], re.MULTILINE)[0].split()  # type: ignore[no-any-return]

    def cpus() -> float:
        quota, period = map(int, facts["cpu"].split())
        return quota / period

    def hard_limit(name: str) -> int:
        return int(re.findall(rf"Max {name} +\S+ +(\S+)", facts["limits"])[0])

    def processes() -> int:
        counts_alone = is_gvisor or started.user != USER
        return hard_limit("processes") if counts_alone else int(facts["processes"])

    demands: dict[str, Callable[[], bool]] = {
        "no network but loopback": lambda: facts["interfaces"] == "lo",
        "a read-only root": lambda: facts["root_read_only"] == "1",
        "no writable mount but its own": lambda: (
            set(facts["writable"].split()) >= set(WRITABLE) and not stray_mounts(facts)
        ),
        "size-limited tmpfs": lambda: all(
            point in facts["tmpfs"].split() and int(facts[f"size {point}"]) <= profile.folder_bytes
            for point in WRITABLE
        ),
        "an unprivileged user": lambda: (
            set(status("Uid")) == {str(started.user)}
            and {*status("Gid"), *status("Groups")} == {str(GROUP)}
        ),
        "no capabilities": lambda: (
            not any(int(status(name)[0], 16) for name in ("CapPrm", "CapEff", "CapBnd"))
        ),
        "no-new-privileges": lambda: facts["no_new_privileges"] == "1",
        # gVisor answers every system call itself, and passes none on.
        "a seccomp filter": lambda: is_gvisor or status("Seccomp") == ["2"],
        "no service-account token": lambda: facts["service_account"] == "0",
        # Which gVisor honours only in part. The gateway trusts no runner in any case.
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
        "a process limit": lambda: processes() <= MAX_PROCESSES,
        "a limit on open files": lambda: hard_limit("open files") <= MAX_OPEN_FILES,
    }
    if unmet := [demand for demand, holds in demands.items() if not _is_proved(holds)]:
        raise ProfileError(
            f"containers of {profile.image} on this engine lack: {', '.join(unmet)}. Nothing will "
            f"run in them. {advice}"
        )


def _is_proved(holds: Callable[[], bool]) -> bool:
    try:
        return holds()
    except (ValueError, LookupError, ZeroDivisionError):  # the fact is absent, or says "max"
        return False
