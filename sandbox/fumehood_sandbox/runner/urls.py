"""Turns a URL as people and servers write it into the one that a browser would request.

`urllib.parse.urljoin` is of no use here, because it drops the empty segments of a path.
"""

from __future__ import annotations

import re
from urllib.parse import quote

_PARTS = re.compile(r"(?:([a-z][a-z0-9+.-]*):)?(?://([^/?#]*))?([^?#]*)(\?[^#]*)?", re.IGNORECASE)
_SAFE_IN_PATH = "!$%&'()*+,/:;=@[\\]^|"
_SAFE_IN_QUERY = _SAFE_IN_PATH + "?`{}"


def split(url: str) -> tuple[str, str | None, str, str]:
    """The scheme, the authority, the path, and the query with its `?`, all percent-encoded."""
    match = _PARTS.match(url.strip(" \t\r\n"))
    scheme, authority, path, query = match.groups() if match else ("", None, "", "")
    return (
        (scheme or "").lower(),
        authority and _encode(authority, _SAFE_IN_PATH),
        _encode(path, _SAFE_IN_PATH),
        _encode(query or "", _SAFE_IN_QUERY),
    )


def resolve(url: str, base: str = "") -> str:
    """The absolute form of `url`, in ASCII, and without dot segments or a fragment."""
    scheme, authority, path, query = split(url)
    base_scheme, base_authority, base_path, base_query = split(base)
    if authority is None and scheme in ("", base_scheme):
        authority = base_authority
        if not path:
            path, query = base_path, query or base_query
        elif not path.startswith("/"):
            path = f"{base_path.rpartition('/')[0]}/{path}"
    scheme = scheme or base_scheme
    if scheme not in ("http", "https") or not authority:
        raise ValueError(f"{url[:200]!r} is not an http or https URL")
    if "@" in authority:
        raise ValueError("a user name or a password goes in the Authorization header, not the URL")
    return f"{scheme}://{authority}{remove_dot_segments(path)}{query}"


def remove_dot_segments(path: str) -> str:
    """As in RFC 3986, section 5.2.4."""
    kept: list[str] = []
    for segment in path.split("/")[1:]:
        if segment == "..":
            del kept[-1:]
        elif segment != ".":
            kept.append(segment)
    if path.endswith(("/.", "/..")):
        kept.append("")
    return "/" + "/".join(kept)


def _encode(text: str, safe: str) -> str:
    return quote(text, safe, errors="surrogateescape")
