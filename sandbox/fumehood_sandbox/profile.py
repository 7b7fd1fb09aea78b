"""The one profile. Every engine starts every container this way, and no setting loosens it.

Beyond the values here, a container has: a network namespace with loopback alone, a read-only root,
no capabilities, no-new-privileges, the engine's seccomp filter, no swap, and no mount from the
host. `proof.py` checks all of it from inside.
"""

import math
from dataclasses import dataclass

from .runner.wire import HOME, SHM, TMP, WORKSPACE, WRITABLE
from .runner.wire import MAX_PROCESSES as MAX_PROCESSES
from .runner.wire import USER as USER

GROUP = 65534
HOSTNAME = "sandbox"
HOSTS = f"127.0.0.1 localhost\n::1 localhost\n127.0.0.1 {HOSTNAME}\n"
MAX_OPEN_FILES = 4096
MAX_FILES = 200_000  # in each writable folder
FOLDER_MODES = {WORKSPACE: 0o755, HOME: 0o700, TMP: 0o1777, SHM: 0o1777}

_THREAD_COUNTS = (
    "GOMAXPROCS",
    "MKL_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "PYTHON_CPU_COUNT",
    "RAYON_NUM_THREADS",
)


def passwd(user: int, original: str = "") -> str:
    """The user database, in which Java and ssh look for the home folder."""
    lines = (original or "root:x:0:0::/root:/bin/sh").splitlines()
    accounts = (line.split(":") for line in lines)
    others = [":".join(a) for a in accounts if a[0] != "nobody" and a[2:3] != [str(user)]]
    return "\n".join([*others, f"nobody:x:{user}:{GROUP}::{HOME}:/bin/sh\n"])


@dataclass(frozen=True, slots=True)
class Profile:
    """The parts of the profile that a task chooses. Containers of equal profiles are alike."""

    image: str
    memory_mb: int
    cpus: float

    @property
    def memory_bytes(self) -> int:
        return self.memory_mb << 20

    @property
    def folder_bytes(self) -> int:
        """The size of each writable folder. Files live in memory, and count against its limit."""
        return (self.memory_mb // 2) << 20

    @property
    def tmpfs(self) -> dict[str, str]:
        return {
            point: f"rw,exec,nosuid,nodev,size={self.folder_bytes},nr_inodes={MAX_FILES + 1},"
            f"uid={USER},gid={GROUP},mode={FOLDER_MODES[point]:04o}"
            for point in WRITABLE
        }

    @property
    def environment(self) -> dict[str, str]:
        return {
            "HOME": HOME,
            "LANG": "C.UTF-8",
            "PYTHONDONTWRITEBYTECODE": "1",  # or every import would change the workspace
            "PYTHONUNBUFFERED": "1",  # so that output is live, and survives a timeout
        } | dict.fromkeys(_THREAD_COUNTS, str(math.ceil(self.cpus)))

    def describe(self, limit: str) -> str:
        """Words for a limit that a call ran into, as the runner names it."""
        if limit == "processes":
            return f"the limit of {MAX_PROCESSES} processes and threads was reached"
        more = "ask for more with sandbox.memory_mb (--memory)"
        if limit == "memory":
            return f"the memory limit of {self.memory_mb} MB was exceeded; {more}"
        return (
            f"{limit} is full: its limit is {self.folder_bytes >> 20} MB, which is half the "
            f"memory, and {MAX_FILES:,} files; {more}"
        )
