"""Keeps the values of stored secrets out of what callers and models send."""

import asyncio
import re
from collections.abc import Mapping
from dataclasses import dataclass

from pydantic_core import to_json

from fumehood_secrets import Finder, Secret, Vault, blot

MASK = "****"

_CONTEXT_BYTES = 500


@dataclass(frozen=True, slots=True)
class Finding:
    secrets: list[str]
    """Their names. They are for the log alone: whoever sent the value may have been guessing."""
    masked: str
    """The JSON around the first value, with every value masked."""

    def describe(self, reason: str) -> dict[str, object]:
        """The fields of the refusal's record."""
        return {
            "decision": "deny",
            "reason": reason,
            "secrets": self.secrets,
            "masked": self.masked,
        }


class Screen:
    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._indexed: Mapping[str, Secret] = {}
        self._finder = Finder({})
        self._indexing = asyncio.Lock()

    async def find(self, value: object) -> Finding | None:
        """Looks at every key and value, at any depth. A large value does not hold up the loop."""
        if not self._vault.secrets:
            return None
        finder, text = await self._current_finder(), to_json(value)
        found: dict[bytes, int] = {}
        # It always reads to the end, or its duration would tell where the value was.
        for number, in_block in enumerate(finder.search(text)):
            if in_block:
                found = in_block | found  # which keeps the earlier position
            if number:
                await asyncio.sleep(0)
        if not found:
            return None
        names = sorted({name for spelling in found for name in finder.names[spelling]})
        return Finding(names, _excerpt(text, found))

    async def _current_finder(self) -> Finder:
        if self._indexed is not self._vault.secrets:
            async with self._indexing:
                while self._indexed is not (secrets := self._vault.secrets):
                    self._finder = await asyncio.to_thread(Finder, secrets)
                    self._indexed = secrets
        return self._finder


def _excerpt(text: bytes, found: Mapping[bytes, int]) -> str:
    """It is masked before it is cut, so that no part of a value is left at its end."""
    first, longest = min(found.values()), max(map(len, found))
    start, end = max(first - _CONTEXT_BYTES, 0), first + longest + _CONTEXT_BYTES
    masked = blot(text[start : end + longest], found)[: end - start].decode(errors="ignore")
    return re.sub(r"\*{5,}", MASK, masked)[: 3 * _CONTEXT_BYTES]
