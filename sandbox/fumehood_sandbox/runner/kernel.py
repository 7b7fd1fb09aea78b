"""What the kernel says of this container, under either version of cgroups."""

from __future__ import annotations

import _ctypes
import os
import sys

from . import wire

_PR_GET_DUMPABLE = 3
_PR_SET_DUMPABLE = 4
_PR_GET_NO_NEW_PRIVS = 39
_MADV_POPULATE_WRITE = 23
_F_SETPIPE_SZ = 1031
_RLIMIT_NPROC = 6
_MEMFD_CREATE = {"x86_64": 319, "aarch64": 279, "ppc64le": 360, "s390x": 350, "riscv64": 279}
_NEARLY_FULL = wire.MAX_PROCESSES - 8  # those that were refused may have ended
_CGROUP = "/sys/fs/cgroup/"

IS_GVISOR = os.uname().version == "#1 SMP Sun Jan 10 15:06:54 PST 2016"  # in all of its releases


class _Pointer(_ctypes._SimpleCData):  # type: ignore[type-arg]
    _type_ = "P"


def _libc(function: str, *arguments: object) -> int:
    # The `ctypes` package takes longer to import than a whole call takes to run.
    address = _ctypes.dlsym(_ctypes.dlopen(None), function)  # type: ignore[attr-defined, arg-type, unused-ignore]
    return int(_ctypes.call_function(address, arguments))


def set_dumpable(dumpable: bool) -> None:
    """Other processes of the same user cannot trace or open the files of a non-dumpable one."""
    _libc("prctl", _PR_SET_DUMPABLE, int(dumpable), 0, 0, 0)


def limit_processes() -> None:
    """For a container whose cgroup cannot. Without a capability, nothing raises it again.

    The kernel counts by user, so this suits a user, or a kernel, that no other container has.
    """
    _libc("setrlimit", _RLIMIT_NPROC, wire.MAX_PROCESSES.to_bytes(8, sys.byteorder) * 2)


def widen_pipe(descriptor: int) -> None:
    """Fewer turns between the processes at its two ends move a workspace sooner."""
    _libc("fcntl", descriptor, _F_SETPIPE_SZ, 1 << 20)


def memory_file() -> int:
    """Conda's and uv's Pythons are built for a C library that has no function for this."""
    if hasattr(os, "memfd_create"):
        return os.memfd_create("stdin")
    return _libc("syscall", _MEMFD_CREATE[os.uname().machine], b"stdin", 0)


def prefault() -> None:
    """Take now the page faults that a forked process would take in the middle of a call."""
    for mapping in read("/proc/self/maps").splitlines():
        span, access = mapping.split()[:2]
        if b"w" in access:
            start, end = (int(address, 16) for address in span.split(b"-"))
            _libc("madvise", _Pointer(start), _Pointer(end - start), _MADV_POPULATE_WRITE)


def read(*paths: str) -> bytes:
    """The contents of whichever of the paths exists."""
    for path in paths:
        try:
            with open(path, "rb", buffering=0) as file:
                return file.readall()
        except OSError:
            continue
    return b""


def facts() -> dict[str, object]:
    """The evidence that the gateway judges. It is gathered before any tool code has run."""
    mounts = [line.split() for line in read("/proc/self/mounts").splitlines()]
    writable = [point for _, point, *_ in mounts if _is_writable(point)]
    interfaces = [
        line.split(":")[0].strip() for line in read("/proc/net/dev").decode().splitlines()
    ]
    found: dict[str, object] = {
        "gvisor": int(IS_GVISOR),
        "pid": os.getpid(),
        "dumpable": _libc("prctl", _PR_GET_DUMPABLE, 0, 0, 0, 0),
        "no_new_privileges": _libc("prctl", _PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0),
        "service_account": int(os.path.exists("/var/run/secrets/kubernetes.io")),
        "status": read("/proc/self/status"),
        "limits": read("/proc/self/limits"),
        "root_read_only": int(bool(os.statvfs("/").f_flag & os.ST_RDONLY)),
        "writable": b" ".join(writable),
        "tmpfs": b" ".join(point for _, point, kind, *_ in mounts if kind == b"tmpfs"),
        "interfaces": " ".join(name for name in interfaces[2:] if _is_up(name)),
        "memory": read(_CGROUP + "memory.max", _CGROUP + "memory/memory.limit_in_bytes"),
        "swap": read(_CGROUP + "memory.swap.max"),
        "memory_and_swap": read(_CGROUP + "memory/memory.memsw.limit_in_bytes"),
        "host_swap": len(read("/proc/swaps").splitlines()[1:]),
        "processes": read(_CGROUP + "pids.max", _CGROUP + "pids/pids.max"),
        "cpu": read(_CGROUP + "cpu.max")
        or read(_CGROUP + "cpu/cpu.cfs_quota_us") + read(_CGROUP + "cpu/cpu.cfs_period_us"),
    }
    if IS_GVISOR:  # which reads it from the cgroup that holds the whole sandbox
        found["memory"] = int(read("/proc/meminfo").split()[1]) << 10
    for point in wire.WRITABLE:
        usage = os.statvfs(point)
        found["size " + point] = usage.f_blocks * usage.f_frsize
    return found


def _is_writable(point: bytes) -> bool:
    is_device = os.path.exists(point) and os.stat(point).st_rdev
    return not is_device and os.access(point, os.W_OK)


def _is_up(interface: str) -> bool:
    return bool(int(read(f"/sys/class/net/{interface}/flags") or b"1", 16) & 1)


class Gauges:
    """Tells which limits were run into since it was last asked."""

    def __init__(self, limits_processes: bool) -> None:
        """`limit_processes` leaves no count of refusals, so the processes are counted instead."""
        self._census = _open("pids.current", "pids/pids.current") if limits_processes else None
        self._crowded = 0
        self._counters = {
            "memory": (b"oom_kill", _open("memory.events", "memory/memory.oom_control")),
            "processes": (b"max", _open("pids.events", "pids/pids.events")),
        }
        self._last = self._read()

    def count_processes(self) -> None:
        """When a worker has ended, and what it left is still alive."""
        if self._census is not None:
            self._crowded += int(os.pread(self._census, 20, 0) or 0) >= _NEARLY_FULL

    def risen(self) -> list[str]:
        before, self._last = self._last, self._read()
        return [limit for limit, count in self._last.items() if count > before[limit]]

    def _read(self) -> dict[str, int]:
        counts = {}
        for limit, (name, file) in self._counters.items():
            words = os.pread(file, 4096, 0).split()
            counts[limit] = int(words[words.index(name) + 1]) if name in words else 0
        counts["processes"] += self._crowded
        for point in wire.WRITABLE:
            usage = os.statvfs(point)
            counts[point] = not usage.f_bavail or (usage.f_files > 0 and not usage.f_favail)
        return counts


def _open(*names: str) -> int:
    paths = [_CGROUP + name for name in names if os.path.exists(_CGROUP + name)]
    return os.open(paths[0] if paths else os.devnull, os.O_RDONLY)
