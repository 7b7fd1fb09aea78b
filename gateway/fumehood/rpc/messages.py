"""JSON-RPC's messages, and the one place where the gateway's errors become its codes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..errors import GatewayError
from ..identity.authenticator import Signed
from ..parsing import parse_json
from ..tasks.events import fault

Json = dict[str, Any]
Id = str | int | float | None

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
MAX_BATCH = 256

_CODES = {"invalid_request": -32602, "internal": -32603, "unauthenticated": -32001}
_SERVER_ERROR = -32000
_MEMBERS = {"jsonrpc", "id", "method", "params", "auth"}
_MAX_ID_LENGTH = 256  # it is repeated in each event


class RpcError(Exception):
    """`body` is what HTTP would have answered: `error`, and the task's fields if one had begun."""

    def __init__(self, body: Json, code: int | None = None) -> None:
        self._body = body
        self._code = code or _CODES.get(body["error"]["code"], _SERVER_ERROR)

    @classmethod
    def of(cls, error: GatewayError, code: int | None = None) -> "RpcError":
        return cls({"error": fault(error)}, code)

    @classmethod
    def malformed(cls, problem: str, code: int = INVALID_REQUEST) -> "RpcError":
        return cls.of(GatewayError("invalid_request", problem), code)

    def response(self, request_id: Id) -> Json:
        error = {"code": self._code, "message": self._body["error"]["message"], "data": self._body}
        return {"jsonrpc": "2.0", "id": request_id, "error": error}


@dataclass(frozen=True, slots=True)
class Request:
    id: Id
    method: str
    params: object
    wants_response: bool
    signed: Signed
    covered: Json
    """The message without its `auth`."""
    size: int


def read(data: bytes, most_mb: int) -> Any:
    """A message's value: one request or a batch, if it is well formed."""
    if len(data) > most_mb << 20:
        problem = f"the message is over limits.request_mb, {most_mb} MB; upload large files"
        raise RpcError.of(GatewayError("too_large", problem), INVALID_REQUEST)
    try:
        value = parse_json(data)
    except ValueError as error:
        problem = f"the message cannot be read as JSON: {str(error)[:300]}"
        raise RpcError.malformed(problem, PARSE_ERROR) from None
    if isinstance(value, list) and not 0 < len(value) <= MAX_BATCH:
        raise RpcError.malformed(f"a batch has 1 to {MAX_BATCH} requests")
    return value


def id_of(value: object) -> Id:
    """Null where there is no usable one."""
    found = value.get("id") if isinstance(value, dict) else None
    return found if type(found) in (str, int, float) and len(str(found)) <= _MAX_ID_LENGTH else None


def to_request(value: object, size: int) -> Request:
    if not isinstance(value, dict) or value.get("jsonrpc") != "2.0" or value.keys() - _MEMBERS:
        raise RpcError.malformed('a request is an object of jsonrpc ("2.0"), method, params and id')
    method, params = value.get("method"), value.get("params", {})
    if not isinstance(method, str) or not isinstance(params, dict | list):
        raise RpcError.malformed("method must be a string, and params an object")
    if value.get("id") is not None and id_of(value) is None:
        raise RpcError.malformed(f"an id is a number, or a string of {_MAX_ID_LENGTH} at most")
    covered = {name: member for name, member in value.items() if name != "auth"}
    signed = _signed(value["auth"] if isinstance(value.get("auth"), dict) else {})
    return Request(id_of(value), method, params or {}, "id" in value, signed, covered, size)


def result(request_id: Id, value: object) -> Json:
    return {"jsonrpc": "2.0", "id": request_id, "result": value}


def left_out(response: Json, problem: str) -> Json:
    """An error in the place of a response. It still names the task, which has run."""
    body = response["result"] if "result" in response else response["error"]["data"]
    named = {name: body[name] for name in ("task_id", "status") if name in body}
    return RpcError({"error": fault(GatewayError("too_large", problem)), **named}).response(
        response["id"]
    )


def notification(method: str, params: Json) -> Json:
    return {"jsonrpc": "2.0", "method": method, "params": params}


def _signed(auth: Mapping[str, object]) -> Signed:
    """A field may be named as its header is."""
    given = {name.lower().removeprefix("x-pi-").replace("-", "_"): v for name, v in auth.items()}
    return Signed(*(str(given.get(name, "")) for name in Signed._fields))
