"""The `network_request` tool. It goes through the proxy, as any other program does.

The proxy is given the whole URL and makes the TLS connection, so the image needs no `ssl` module.
"""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Iterator
from http.client import HTTPConnection, HTTPException, HTTPResponse

from .urls import resolve, split
from .web_text import Text, UnreadableError, unpacked

_MAX_REDIRECTS = 20
_READ_BYTES = 1 << 16
_REDIRECTS = (301, 302, 303, 307, 308)


def main() -> None:
    request = json.load(sys.stdin)
    try:
        sys.exit(fetch(**request) >= 400)
    except UnreadableError as error:
        sys.exit(f"{error}. A command can save it to a file: curl -o FILE URL")
    except (OSError, ValueError, HTTPException) as error:
        sys.exit(str(error))


def fetch(url: str, method: str, headers: dict[str, str], body: str | None) -> int:
    """Prints the response, and returns its status. Redirects follow the Fetch Standard."""
    url = asked = resolve(url)
    headers = {name: _with_placeholders(value) for name, value in headers.items()}
    for _ in range(_MAX_REDIRECTS + 1):
        response = _send(url, method, headers, body)
        status, location = response.status, response.headers["Location"]
        if status not in _REDIRECTS or not location:
            _show(response, None if url == asked else url)
            return status
        response.close()
        # Header values are read as Latin-1. This gives the server's own bytes back.
        following = resolve(location.encode("latin-1").decode(errors="surrogateescape"), url)
        if (status == 303 and method != "HEAD") or (status < 303 and method == "POST"):
            method, body = "GET", None
            headers = {n: v for n, v in headers.items() if not n.lower().startswith("content-")}
        if _origin(following) != _origin(url):
            headers = {n: v for n, v in headers.items() if not _is_for_one_origin(n, v)}
        url = following
    raise ValueError(f"there were more than {_MAX_REDIRECTS} redirects, and the last led to {url}")


def _with_placeholders(value: str) -> str:
    """`$NAME` stands for a secret's placeholder. Any other `$` is just a character."""

    def placeholder(match: re.Match[str]) -> str:
        found = os.environ.get(match[1] or match[2], "")
        return found if _is_placeholder(found) else match[0]

    return re.sub(r"\$(\w+)|\$\{(\w+)\}", placeholder, value, flags=re.ASCII)


def _is_placeholder(text: str) -> bool:
    return bool(re.search(r"fumehood_[0-9a-f]{32}", text))


def _is_for_one_origin(name: str, value: str) -> bool:
    return name.lower() in ("authorization", "cookie", "host") or _is_placeholder(value)


def _origin(url: str) -> tuple[str, str]:
    scheme, authority, _, _ = split(url)
    return scheme, (authority or "").lower().removesuffix(":443" if scheme == "https" else ":80")


def _send(url: str, method: str, headers: dict[str, str], body: str | None) -> HTTPResponse:
    defaults = {"User-Agent": "fumehood", "Accept": "*/*"}
    if body is not None:
        defaults["Content-Type"] = "application/x-www-form-urlencoded"
    given = {name.lower() for name in headers}
    headers = {n: v for n, v in defaults.items() if n.lower() not in given} | headers
    proxy = HTTPConnection(os.environ["http_proxy"].removeprefix("http://"))
    encoded = {name: value.encode() for name, value in headers.items()}
    proxy.request(method, url, None if body is None else body.encode(), encoded)
    return proxy.getresponse()


def _show(response: HTTPResponse, redirected_to: str | None) -> None:
    headers, write = response.headers, sys.stdout.buffer.write
    head = f"HTTP {response.status}\nContent-Type: {headers.get_content_type()}\n"
    head += f"URL: {redirected_to}\n" if redirected_to else ""
    write(f"{head}\n".encode())
    if response.length == 0:  # after HEAD, the headers describe a body that is not there
        return
    chunks = unpacked(_chunks(response), ",".join(headers.get_all("Content-Encoding", [])))
    media_type = headers.get_content_type() if "Content-Type" in headers else ""
    text = Text(chunks, media_type, headers.get_content_charset())
    for piece in text:
        write(piece.encode())
    for note in text.notes:
        print(note, file=sys.stderr)


def _chunks(response: HTTPResponse) -> Iterator[bytes]:
    try:
        yield from iter(lambda: response.read(_READ_BYTES), b"")
        is_whole = not response.length
    except (OSError, HTTPException):
        is_whole = False
    if not is_whole:
        raise ValueError("the connection ended before the whole body had come")
