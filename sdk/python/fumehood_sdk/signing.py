"""What a signature covers, and how it is made. The gateway checks with these same functions."""

import hmac
import json

HEADERS = {
    "access_key": "X-Pi-Access-Key",
    "timestamp": "X-Pi-Timestamp",
    "signature": "X-Pi-Signature",
}
CONTENT_HEADER = "X-Pi-Content-Sha256"
"""Lets the gateway check a signature before a large body has arrived."""
TASK_PATHS = ("/run", "/stream")
"""Here the signature covers the task itself."""

_canonical = json.JSONEncoder(sort_keys=True, ensure_ascii=False).encode


def describe_request(method: str, target: str, content_sha256: str) -> dict[str, str]:
    """What is signed on every other route. `target` is the path with its query, as it is sent."""
    return {"method": method, "path": target, "sha256": content_sha256}


def signature(secret_key: str, timestamp: str, body: object) -> str:
    message = f"{timestamp}\n{_canonical(body)}"
    return hmac.digest(secret_key.encode(), message.encode(), "sha256").hex()
