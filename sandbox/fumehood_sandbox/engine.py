"""All that an engine has to do: start a container, hand back its byte stream, and remove it."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from .profile import Profile

Progress = Callable[[str], None]


@dataclass(frozen=True)
class Image:
    digest: str
    volumes: tuple[str, ...]
    resolves_localhost: bool
    """Whether `localhost` resolves in it with an empty /etc/hosts."""


@dataclass(frozen=True)
class Started:
    id: str
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    last_words: Callable[[], str]
    """The end of PID 1's stderr, which says why a runner died."""


class Engine(Protocol):
    async def describe(self) -> str: ...

    async def find_image(self, name: str, progress: Progress) -> Image: ...

    async def start(self, image: Image, profile: Profile, command: Sequence[str]) -> Started: ...

    async def ran_out_of_memory(self, container_id: str) -> bool: ...

    async def remove(self, container_id: str) -> None: ...

    async def remove_leftovers(self) -> None:
        """Remove what an earlier run of this gateway left, and nothing of any other gateway."""

    async def close(self) -> None: ...
