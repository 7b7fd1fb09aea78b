"""Host names, and the entries of an allowlist."""

import ipaddress
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, Field

DEFAULT_PORTS = {"https": 443, "http": 80}

_NAME = re.compile(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")
# A resolver reads `0x7f.1` and `2130706433` as addresses too, which a rule would not know them for.
_ENDS_IN_NUMBER = re.compile(r"(^|\.)([0-9]+|0x[0-9a-f]*)$")
_IPV4 = re.compile(r"\.".join([r"(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"] * 4))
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
    match = _AUTHORITY.fullmatch(text) if text.isascii() and len(text) < 270 else None
    if match and (not match[2] or 0 < int(match[2]) < 65536):
        port, name = int(match[2]) if match[2] else None, match[1].lower().removesuffix(".")
        if name.startswith("["):
            address = ipaddress.IPv6Address(name[1:-1])
            return str(address.ipv4_mapped or address), port
        if _IPV4.fullmatch(name) or (_NAME.fullmatch(name) and not _ENDS_IN_NUMBER.search(name)):
            return name, port
    raise ValueError(f"{text[:100]!r} is not a host in ASCII, with or without a port")


def origin_of(scheme: str, authority: str) -> Origin:
    host, port = split_authority(authority)
    return Origin(scheme, host, port or DEFAULT_PORTS[scheme])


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
        scheme, _, authority = text.lower().removesuffix("/").rpartition("://")
        if scheme and scheme not in DEFAULT_PORTS:
            raise ValueError(f"{text[:100]!r} is neither http nor https")
        host, port = split_authority(authority.removeprefix("*."))
        return HostPattern(scheme or None, host, port, authority.startswith("*."))

    def matches(self, origin: Origin) -> bool:
        is_host = (
            origin.host.endswith(f".{self.host}") if self.is_wildcard else origin.host == self.host
        )
        is_port = origin.port == (self.port or DEFAULT_PORTS[origin.scheme])
        return is_host and is_port and self.scheme in (None, origin.scheme)


def _check_entry(text: str) -> str:
    HostPattern.parse(text)
    return text


Hosts = Annotated[list[Annotated[str, AfterValidator(_check_entry)]], Field(max_length=128)]


def is_listed(origin: Origin, entries: Iterable[str]) -> bool:
    return any(HostPattern.parse(entry).matches(origin) for entry in entries)
