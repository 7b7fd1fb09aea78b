"""A proxied request, parsed once. The policy decides on this value, and this value is sent."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qsl

import h11

from .hosts import Origin, origin_in_url
from .paths import readings_of

Headers = list[tuple[str, str]]

HOP_BY_HOP = {
    "connection",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
}
_OVERRIDES = re.compile(
    r"x-(http-)?method(-override)?|x-(original|rewrite)-ur[il]|x-forwarded-host"
)
_ABSOLUTE = re.compile(r"(https?)://([^/?#]*)(.*)", re.IGNORECASE)


class RefusalError(Exception):
    """The request is not sent, and the client is told why."""

    def __init__(self, reason: str, status: int = 403, approval_id: str | None = None) -> None:
        super().__init__(reason)
        self.status = status
        self.approval_id = approval_id


@dataclass(frozen=True)
class Target:
    text: str
    """The path and the query, as they were asked for and as they are sent."""
    readings: tuple[str, ...]
    """What servers could take the path for. Rules see each of these."""
    query: str


@dataclass(frozen=True)
class Request:
    origin: Origin
    method: str
    target: Target
    headers: Headers
    """Their names are in lower case."""
    spellings: dict[str, bytes]
    """Each header's name as the client wrote it, which some servers depend on."""


def locate(head: h11.Request, tunnel: Origin | None) -> tuple[Origin, str]:
    """Where a request is going, and its target there. Raises `ValueError`."""
    target = head.target.decode("ascii")
    if tunnel and target.startswith("/"):
        return tunnel, target
    if not tunnel and (match := _ABSOLUTE.fullmatch(target)):
        return origin_in_url(match[1].lower(), match[2]), "/" + match[3].removeprefix("/")
    raise ValueError("this is a proxy for http and https URLs")


def parse(head: h11.Request, origin: Origin, target: str) -> Request:
    """Raises `ValueError` for what a rule and the server could read in two ways."""
    method = head.method.decode("ascii").upper()
    headers = [(name.decode(), value.decode("latin-1")) for name, value in head.headers]
    headers = [header for header in headers if not _is_optional_upgrade(*header)]
    for name, value in headers:
        if name == "host" and origin_in_url(origin.scheme, value) != origin:
            raise ValueError(f"the Host header differs from {origin.host_header}")
        if name == "upgrade" or _OVERRIDES.fullmatch(name.replace("_", "-")):
            raise ValueError(f"the header {name[:64]} could change what the request means")
    names = {name for name, _ in headers}
    if {"content-length", "transfer-encoding"} <= names:
        raise ValueError("the request gives its length in two ways")
    kept = [header for header in headers if header[0] not in {*HOP_BY_HOP, "host", "expect"}]
    spellings = {name.decode().lower(): name for name, _ in head.headers.raw_items()}
    return Request(origin, method, parse_target(method, target), kept, spellings)


def parse_target(method: str, text: str) -> Target:
    """Raises `ValueError` for a method or a target that no policy can allow."""
    path, _, query = text.partition("?")
    if method in ("CONNECT", "TRACE", "TRACK") or len(method) > 32 or "#" in text:
        raise ValueError("the proxy passes no CONNECT, TRACE or fragment")
    if any(name.lower() == "_method" for name, _ in parse_qsl(query, keep_blank_values=True)):
        raise ValueError("`_method` in a query could override the method")
    return Target(text, readings_of(path), query)


def _is_optional_upgrade(name: str, value: str) -> bool:
    """Java's clients offer these unasked over http, and go on with HTTP/1.1 if they are ignored."""
    return name == "http2-settings" or (name == "upgrade" and value.startswith(("h2c", "TLS/")))
