"""Keeps records bounded without losing anything: what does not fit is stored under its digest."""

import json
from collections.abc import Mapping
from hashlib import sha256
from itertools import islice

from ..store.contents import Contents
from ..text import clip

_WHOLE_BYTES = 4096
_SHOWN_FIELDS = 8
_SHOWN_CHARACTERS = 512

_canonical = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), sort_keys=True).encode


def bounded(contents: Contents, name: str, value: Mapping[str, object] | str) -> dict[str, object]:
    """The record's fields `NAME` and `NAME_sha256`, and `NAME_truncated` where it is."""
    whole = _canonical(value).encode()
    if len(whole) <= _WHOLE_BYTES:
        return {name: value, f"{name}_sha256": sha256(whole).hexdigest()}
    digest = contents.put(whole)
    contents.flush()
    shown = (
        _shorten(value)
        if isinstance(value, str)
        else {clip(key, 100): _shorten(item) for key, item in islice(value.items(), _SHOWN_FIELDS)}
    )
    return {name: shown, f"{name}_sha256": digest, f"{name}_truncated": True}


def _shorten(value: object) -> object:
    text = value if isinstance(value, str) else _canonical(value)
    return value if len(text) <= _SHOWN_CHARACTERS else clip(text, _SHOWN_CHARACTERS)
