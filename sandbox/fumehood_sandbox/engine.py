"""All that an engine has to do: start a container, hand back its byte stream, and remove it."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from .profile import USER, Profile

Progress = Callable[[str], None]

DEFAULT_IMAGE = "fumehood/default"
OWNER_LABEL = "fumehood.gateway"


@dataclass(frozen=True)
class Image:
    digest: str
    """Or a name, on an engine that learns the digest by starting a container."""
    volumes: tuple[str, ...] | None
    """None if the engine cannot tell."""
    lent_python: str | None = None
    """For an image with no Python: where the engine finds the one that it is to mount."""


@dataclass(frozen=True)
class Started:
    id: str
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    last_words: Callable[[], str]
    """The end of PID 1's stderr, which says why a runner died."""
    digest: str | None = None
    """Where `Image.digest` was a name."""
    user: int = USER
    """Any other than `USER` is this container's alone."""
    account: Mapping[str, str] = field(default_factory=dict)
    """The engine's own record of the limits that gVisor hides, named as the runner's facts are."""


class Engine(Protocol):
    parallel_starts: int
    """How many containers are worth starting at once."""
    advice: str
    """What to look at when a container falls short of the profile."""

    async def describe(self) -> str: ...

    async def find_image(self, name: str, progress: Progress) -> Image: ...

    async def lend_python(self, progress: Progress) -> str:
        """Make ready the helper image's Python. Returns an `Image.lent_python`."""

    async def start(self, image: Image, profile: Profile, command: Sequence[str]) -> Started:
        """`command` is an interpreter and its options, then `-c` and a text."""

    async def ran_out_of_memory(self, container_id: str) -> bool: ...

    async def remove(self, container_id: str) -> None: ...

    async def remove_leftovers(self) -> None:
        """Remove what an earlier run of this gateway left, and nothing of any other gateway."""

    async def close(self) -> None: ...
