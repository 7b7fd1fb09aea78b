"""The one place where the libraries' errors become the gateway's."""

import sqlite3

import structlog

from fumehood_audit import LogUnavailableError, VerificationError
from fumehood_sandbox import SandboxError, WorkspaceError
from fumehood_secrets import SecretsError

from .errors import GatewayError

_log = structlog.get_logger()


def translate(error: BaseException) -> GatewayError:
    match error:
        case GatewayError():
            return error
        case LogUnavailableError():
            return GatewayError("log_unavailable", f"{error}; nothing runs until it can")
        case VerificationError():
            return GatewayError("log_damaged", str(error))
        case SandboxError():
            return GatewayError("engine_unavailable", str(error))
        case WorkspaceError():
            return GatewayError("invalid_request", str(error))
        case SecretsError() | OSError() | sqlite3.OperationalError():
            message = f"the gateway's data directory cannot be used: {error}"
            return GatewayError("storage_unavailable", message)
    _log.error("unexpected error", exc_info=error)
    return GatewayError("internal", "the gateway met an unexpected error; its own log has it")
