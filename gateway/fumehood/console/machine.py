"""How busy the gateway's machine is."""

import shutil
import time
from pathlib import Path
from typing import NamedTuple

import psutil

_SHORTEST_SAMPLE_SECONDS = 1


class Load(NamedTuple):
    cpu_percent: float
    cpus: int
    memory_used: int
    memory: int
    disk_used: int
    disk: int


class Machine:
    def __init__(self, data_directory: Path) -> None:
        self._data_directory = data_directory
        psutil.cpu_percent()  # each call measures from the one before
        self._sampled, self._cpu_percent = 0.0, 0.0

    def load(self) -> Load:
        if time.monotonic() > self._sampled + _SHORTEST_SAMPLE_SECONDS:
            self._sampled, self._cpu_percent = time.monotonic(), psutil.cpu_percent()
        memory, disk = psutil.virtual_memory(), shutil.disk_usage(self._data_directory)
        return Load(
            self._cpu_percent,
            psutil.cpu_count() or 1,
            memory.total - memory.available,
            memory.total,
            disk.used,
            disk.used + disk.free,
        )
