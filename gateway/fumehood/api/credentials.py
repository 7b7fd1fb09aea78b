"""Finds a request's token or signature, and what the signature covers."""

from collections import Counter
from hashlib import sha256

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.types import Message, Receive, Scope

from fumehood_sdk import signing

from ..errors import GatewayError
from ..gateway import Gateway
from ..identity.authenticator import Signed
from .requests import parse_body, read_bytes, replaying

_UNVERIFIED_BODIES = 8  # of the largest size, for each access key


class Credentials:
    def __init__(self, gateway: Gateway) -> None:
        self._authenticator = gateway.authenticator
        self._settings = gateway.services.settings
        self._unverified_bytes: Counter[str] = Counter()

    async def check(self, scope: Scope, receive: Receive, headers: Headers) -> Receive:
        """Puts the caller in `scope`. The application must read the body from what this returns."""
        address = scope["address"]
        scope["is_signed"] = signing.HEADERS["access_key"] in headers
        if not scope["is_signed"]:
            scheme, _, token = headers.get("authorization", "").partition(" ")
            token = token.strip() if scheme.lower() == "bearer" else ""
            scope["caller"] = self._authenticator.authenticate(token, address)
            return receive

        signed = Signed(**{part: headers.get(name, "") for part, name in signing.HEADERS.items()})
        self._authenticator.screen(signed, address)
        if scope["type"] == "websocket":
            covered: object = {}
        elif scope["method"] == "POST" and scope["path"] in signing.TASK_PATHS:
            body = await self._read(Request(scope, receive), signed)
            covered, receive = parse_body(body), replaying(body, receive)
        elif digest := headers.get(signing.CONTENT_HEADER):
            covered, receive = _describe(scope, digest), _matching(digest, receive)
        else:
            body = await self._read(Request(scope, receive), signed)
            covered, receive = _describe(scope, sha256(body).hexdigest()), replaying(body, receive)
        scope["caller"] = self._authenticator.verify(signed, covered, address)
        return receive

    async def _read(self, request: Request, signed: Signed) -> bytes:
        """An access key is no secret, so what is held in memory on its word alone is bounded."""
        most = self._settings.current.limits.request_mb << 20
        is_chunked = "transfer-encoding" in request.headers
        size = most if is_chunked else min(int(request.headers.get("content-length", 0)), most)
        self._unverified_bytes[signed.access_key] += size
        try:
            if self._unverified_bytes[signed.access_key] > _UNVERIFIED_BODIES * most:
                raise GatewayError("busy", "too many large bodies are arriving under this key")
            return await read_bytes(request)
        finally:
            self._unverified_bytes[signed.access_key] -= size


def _describe(scope: Scope, digest: str) -> dict[str, str]:
    target = b"?".join(filter(None, (scope["raw_path"], scope["query_string"])))
    return signing.describe_request(scope["method"], target.decode("latin-1"), digest)


def _matching(digest: str, receive: Receive) -> Receive:
    """No route acts on a body before its end, and a body that is not the signed one has none."""
    content = sha256()

    async def checked() -> Message:
        if (message := await receive())["type"] == "http.request":
            content.update(message.get("body", b""))
            if not message.get("more_body") and content.hexdigest() != digest.lower():
                problem = f"the body is not the one that {signing.CONTENT_HEADER} names"
                raise GatewayError("unauthenticated", problem)
        return message

    return checked
