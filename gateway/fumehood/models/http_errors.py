"""The OpenAI and Anthropic SDKs raise errors of the same shapes. Here they become ours."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import httpx2

from .protocol import ConnectTimeoutError, ModelError

_PASSING = (408, 429, 500, 502, 503, 504, 529)


def timeout(connect_seconds: float) -> httpx2.Timeout:
    """The agent loop keeps the other clocks."""
    return httpx2.Timeout(None, connect=connect_seconds)


@contextmanager
def translating_errors(sdk: ModuleType, server: object) -> Iterator[None]:
    try:
        yield
    except sdk.APITimeoutError:
        raise ConnectTimeoutError(f"no connection to {server}") from None
    except sdk.APIStatusError as error:
        status, wait = error.status_code, error.response.headers.get("retry-after", "")
        message = f"{server} answered {status}: {_message(error)}"
        raise ModelError(message, status in _PASSING, int(wait) if wait.isdigit() else 0) from None
    except (sdk.APIConnectionError, httpx2.RequestError) as error:
        cause = error.__cause__ or error
        raise ModelError(f"the connection to {server} failed: {cause!r}", may_pass=True) from None
    except sdk.APIError as error:
        raise ModelError(f"{server} sent an error: {_message(error)}") from None
    except (ValueError, TypeError, AttributeError, LookupError) as error:
        raise ModelError(f"{server} sent a stream that cannot be read: {error!r}") from None


def _message(error: Any) -> str:
    body = error.body
    if isinstance(body, dict):
        body = body.get("error", body)
    if isinstance(body, dict):
        body = body.get("message") or json.dumps(body)
    return str(body or error.message)
