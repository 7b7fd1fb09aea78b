"""Finds secrets in JSON text, in a time that does not depend on how many secrets there are.

A match of 15 bytes or more covers one of the text's aligned 8-byte words, wherever it begins. So
the text is read a word at a time, and a spelling is searched for only near one of its own words.
"""

import json
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping

from .masking import spellings
from .secret import Secret

_WORD = 8
_BLOCK = 64 << 10


class Finder:
    def __init__(self, secrets: Mapping[str, Secret]) -> None:
        self.names: defaultdict[bytes, set[str]] = defaultdict(set)
        """For each spelling, the secrets that have it."""
        for name, secret in secrets.items():
            for spelling in _spellings_in_json(secret):
                self.names[spelling].add(name)
        self._by_word: defaultdict[int, list[bytes]] = defaultdict(list)
        for spelling in self.names:
            for word in _middle_words(spelling):
                self._by_word[word].append(spelling)
        self._words = frozenset(self._by_word)

    def search(self, text: bytes) -> Iterator[dict[bytes, int]]:
        """Yields each block's spellings with their positions, so the caller can pause between."""
        words = memoryview(text)[: len(text) - len(text) % _WORD]
        for start in range(0, len(words), _BLOCK):
            end = start + _BLOCK
            known = self._words.intersection(words[start:end].cast("Q"))
            candidates = {spelling for word in known for spelling in self._by_word[word]}
            positions = {
                spelling: text.find(spelling, max(start - len(spelling), 0), end + len(spelling))
                for spelling in candidates
            }
            yield {spelling: position for spelling, position in positions.items() if position >= 0}


def _spellings_in_json(secret: Secret) -> Iterator[bytes]:
    for part in secret.unguessable_parts:
        for spelling in spellings(part):
            yield spelling
            yield json.dumps(spelling.decode(), ensure_ascii=False)[1:-1].encode()


def _middle_words(spelling: bytes) -> Iterator[int]:
    """One word for each alignment. A word that matches costs time, which a caller can measure.

    They come from the middle because a token's prefix is often public, and from a known word the
    next byte could be guessed by that timing.
    """
    first = (len(spelling) - (2 * _WORD - 1)) // 2
    for start in range(first, first + _WORD):
        yield int.from_bytes(spelling[start : start + _WORD], sys.byteorder)
