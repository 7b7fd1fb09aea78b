"""A proxied request, parsed once. The policy decides on this value, and this value is sent."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote

import h11

from .hosts import Origin, origin_of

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
_NPM_SCOPE = re.compile(r"@\w[\w.-]*/\w[\w.-]*", re.ASCII)
_AMBIGUOUS = re.compile(r"[/\\\x00-\x1f\x7f]|%(2e|2f|5c)|^\.{0,2};", re.IGNORECASE)


class RefusalError(Exception):
    """The request is not sent, and the client is told why."""

    def __init__(self, reason: str, status: int = 403, approval_id: str | None = None) -> None:
        super().__init__(reason)
        self.status = status
        self.approval_id = approval_id


@dataclass(frozen=True)
class Request:
    origin: Origin
    method: str
    path: str
    """Decoded, as rules see it."""
    query: str
    target: str
    """The same path and query, as they are sent."""
    headers: Headers


def locate(head: h11.Request, tunnel: Origin | None) -> tuple[Origin, str]:
    """Where a request is going, and its target there. Raises `ValueError`."""
    target = head.target.decode("ascii")
    if tunnel and target.startswith("/"):
        return tunnel, target
    if not tunnel and (match := _ABSOLUTE.fullmatch(target)):
        return origin_of(match[1].lower(), match[2]), match[3]
    raise ValueError("this is a proxy for http and https URLs")


def parse(head: h11.Request, origin: Origin, target: str) -> Request:
    """Raises `ValueError` for what a rule and the server could read in two ways."""
    method = head.method.decode("ascii").upper()
    raw_path, mark, query = target.partition("?")
    if method in ("CONNECT", "TRACE", "TRACK") or len(method) > 32 or "#" in target:
        raise ValueError("the proxy passes no CONNECT, TRACE or fragment")
    if any(name.lower() == "_method" for name, _ in parse_qsl(query, keep_blank_values=True)):
        raise ValueError("`_method` in a query could override the method")
    headers = [(name.decode(), value.decode("latin-1")) for name, value in head.headers]
    for name, value in headers:
        if name == "host" and origin_of(origin.scheme, value) != origin:
            raise ValueError(f"the Host header differs from {origin.host_header}")
        if name == "upgrade" or _OVERRIDES.fullmatch(name.replace("_", "-")):
            raise ValueError(f"the header {name[:64]} could change what the request means")
    names = {name for name, _ in headers}
    if {"content-length", "transfer-encoding"} <= names:
        raise ValueError("the request gives its length in two ways")
    kept = [header for header in headers if header[0] not in {*HOP_BY_HOP, "host", "expect"}]
    path = _normalise(raw_path)
    return Request(origin, method, unquote(path), query, path + mark + query, kept)


def _normalise(path: str) -> str:
    kept: list[str] = []
    for segment in path.split("/"):
        decoded = unquote(segment, errors="strict")
        # npm asks for `@scope%2fname`. Read either way, that leads to the same place.
        if _AMBIGUOUS.search(decoded) and not _NPM_SCOPE.fullmatch(decoded):
            raise ValueError(
                "the path has an encoded slash, or a part that servers read differently"
            )
        if decoded == "..":
            del kept[-1:]
        elif decoded not in ("", "."):
            kept.append(segment)
    return "/" + "/".join(kept) + "/" * (bool(kept) and decoded in ("", ".", ".."))
