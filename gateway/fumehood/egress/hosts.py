"""Host names, and the entries of an allowlist."""

import ipaddress
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, NamedTuple
from urllib.parse import unquote

from pydantic import AfterValidator, Field

DEFAULT_PORTS = {"https": 443, "http": 80}

_NAME = re.compile(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")
# A resolver reads `0x7f.1` and `2130706433` as addresses too, which a rule would not know them for.
_ENDS_IN_NUMBER = re.compile(r"(^|\.)([0-9]+|0x[0-9a-f]*)$")
_IPV4 = re.compile(r"\.".join([r"(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"] * 4))
_ENCODED_LETTERS = re.compile(r"(%[89a-f][0-9a-f])+", re.IGNORECASE)
_AUTHORITY = re.compile(r"(\[[0-9A-Fa-f:.]+\]|[^\[\]:]+)(?::([0-9]{1,5}))?")


class Origin(NamedTuple):
    scheme: str
    host: str
    port: int

    @property
    def authority(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def host_header(self) -> str:
        return self.authority.removesuffix(f":{DEFAULT_PORTS[self.scheme]}")


def split_authority(text: str) -> tuple[str, int | None]:
    """The one spelling of a host, and its port. Raises `ValueError`."""
    match = _AUTHORITY.fullmatch(text) if len(text) < 270 else None
    if match and (not match[2] or 0 < int(match[2]) < 65536):
        port, name = int(match[2]) if match[2] else None, _in_ascii(match[1]).removesuffix(".")
        if text.startswith("["):
            address = ipaddress.IPv6Address(name[1:-1])
            return str(address.ipv4_mapped or address), port
        if _IPV4.fullmatch(name) or (_NAME.fullmatch(name) and not _ENDS_IN_NUMBER.search(name)):
            return name, port
    raise ValueError(f"{text[:100]!r} is not a host, with or without a port")


def _in_ascii(name: str) -> str:
    """By UTS 46, as in browsers. Python's own codec would send `faß.de` to `fass.de`."""
    if name.isascii():
        return name.lower()
    import idna

    try:
        labels = idna.uts46_remap(name, std3_rules=False).split(".")
        return ".".join(each if each.isascii() else idna.alabel(each).decode() for each in labels)
    except idna.IDNAError as error:
        raise ValueError(f"{name[:100]!r} is not a host: {error}") from None


def origin_of(scheme: str, authority: str) -> Origin:
    host, port = split_authority(authority)
    return Origin(scheme, host, port or DEFAULT_PORTS[scheme])


def origin_in_url(scheme: str, authority: str) -> Origin:
    """In a URL, a host's letters outside ASCII may be percent-encoded."""
    return origin_of(scheme, _ENCODED_LETTERS.sub(lambda found: unquote(found[0]), authority))


@dataclass(frozen=True)
class HostPattern:
    """`host`, `*.host`, `host:port`, or an origin such as `https://host`."""

    scheme: str | None
    host: str
    port: int | None
    is_wildcard: bool

    @staticmethod
    @lru_cache(4096)
    def parse(text: str) -> "HostPattern":
        scheme, _, authority = text.removesuffix("/").rpartition("://")
        if (scheme := scheme.lower()) and scheme not in DEFAULT_PORTS:
            raise ValueError(f"{text[:100]!r} is neither http nor https")
        host, port = split_authority(authority.removeprefix("*."))
        return HostPattern(scheme or None, host, port, authority.startswith("*."))

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else "*." * self.is_wildcard + self.host
        return f"{self.scheme}://" * bool(self.scheme) + host + f":{self.port}" * bool(self.port)

    def matches(self, origin: Origin) -> bool:
        is_host = (
            origin.host.endswith(f".{self.host}") if self.is_wildcard else origin.host == self.host
        )
        is_port = origin.port == (self.port or DEFAULT_PORTS[origin.scheme])
        return is_host and is_port and self.scheme in (None, origin.scheme)


def _check_entry(text: str) -> str:
    """A name is kept in ASCII, so that a look-alike cannot mislead an approver or an auditor."""
    pattern = HostPattern.parse(text)
    return text if text.isascii() else str(pattern)


Hosts = Annotated[list[Annotated[str, AfterValidator(_check_entry)]], Field(max_length=128)]


def is_listed(origin: Origin, entries: Iterable[str]) -> bool:
    return any(HostPattern.parse(entry).matches(origin) for entry in entries)
