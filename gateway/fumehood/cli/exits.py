"""The one place where outcomes become exit codes."""

from typing import Any

FAILED = 1
TIMEOUT = 124
GATEWAY_FAULT = 125
DENIED = 126
OUT_OF_MEMORY = 137


def for_error(code: str) -> int:
    return {"timeout": TIMEOUT, "denied": DENIED, "forbidden": DENIED}.get(code, GATEWAY_FAULT)


def for_call(result: dict[str, Any]) -> int:
    by_status = {"ok": 0, "timeout": TIMEOUT, "out_of_memory": OUT_OF_MEMORY}
    return by_status.get(result["status"], result["exit_code"] or FAILED)
