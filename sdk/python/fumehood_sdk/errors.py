import json
from typing import Any

Json = dict[str, Any]


class FumehoodError(Exception):
    """`code` is the gateway's error code, or `connection` or `incompatible` where it gave none."""

    def __init__(self, code: str, message: str, body: Json | None = None) -> None:
        super().__init__(code, message, body)
        self.code = code
        self.message = message
        self.body = body or {}
        """All that the gateway said, with the task's fields where one had begun."""

    def __str__(self) -> str:
        return self.message


class ConnectionLostError(FumehoodError):
    """The gateway could not be reached, or the connection ended before the answer did."""


class IncompatibleError(FumehoodError):
    """The gateway does not serve the version of the API that this client speaks."""


class FumehoodTimeoutError(FumehoodError):
    pass


class ConnectTimeoutError(FumehoodTimeoutError):
    """Connecting took too long: to the gateway, or from there to the model."""


class IdleTimeoutError(FumehoodTimeoutError):
    """The gateway, or its model, fell silent."""


class TotalTimeoutError(FumehoodTimeoutError):
    """The task ran past `timeouts.total_ms`."""


class ToolTimeoutError(FumehoodTimeoutError):
    """A call ran past `timeouts.tool_ms`."""


_BY_STAGE = {"connect": ConnectTimeoutError, "idle": IdleTimeoutError, "total": TotalTimeoutError}


def reported(body: Json) -> FumehoodError:
    """The error in a body that the gateway sent."""
    fault = body["error"]
    return _BY_STAGE.get(fault.get("stage"), FumehoodError)(fault["code"], fault["message"], body)


def refusal(status: int, content: bytes, place: str) -> FumehoodError:
    """The error in an HTTP answer, which may be a proxy's."""
    try:
        return reported(json.loads(content))
    except (ValueError, TypeError, KeyError, AttributeError):
        kind = ConnectionLostError if status in (502, 503, 504) else FumehoodError
        return kind("connection", f"{place} answered {status}, and not as a gateway does")
