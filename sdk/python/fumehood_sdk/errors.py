from typing import Any


class FumehoodError(Exception):
    """`code` is the gateway's error code, or `connection` where the gateway gave none."""

    def __init__(self, code: str, message: str, body: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.body = body or {}
        """All that the gateway said, with the task's fields where one had begun."""
