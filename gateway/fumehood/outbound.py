"""Requests that the gateway makes on its own account, to a URL that an admin has set."""

import asyncio
import ssl
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar
from urllib.parse import urlsplit

from fumehood_secrets import Vault

_TIMEOUT_SECONDS = 30

T = TypeVar("T")


def post(
    url: str,
    media_type: str,
    body: bytes,
    vault: Vault,
    secret_name: str | None,
    ca_file: str | None,
) -> None:
    """Blocks, and raises `OSError` unless the answer is 2xx. It follows no redirect."""
    import httpx2

    headers, trust = {"Content-Type": media_type}, ssl.create_default_context(cafile=ca_file)
    if secret_name:
        secret = vault.secrets.get(secret_name)
        if not secret or not secret.may_go_to(urlsplit(url).hostname) or not secret.fits_a_header:
            raise OSError(f"the secret {secret_name} is not set, or not for this host or a header")
        headers[secret.header] = secret.value
    try:
        with httpx2.stream(
            "POST", url, content=body, headers=headers, verify=trust, timeout=_TIMEOUT_SECONDS
        ) as response:
            if not response.is_success:
                raise OSError(f"the server answered {response.status_code}")
    except httpx2.RemoteProtocolError:  # its text quotes the wire, which may echo the secret
        raise OSError("the server's answer is missing, or is not HTTP") from None
    except httpx2.HTTPError as error:
        raise OSError(f"{type(error).__name__}: {error}") from None


async def in_daemon_thread(work: Callable[[], T]) -> T:
    """An executor's thread, stuck on a silent server, would keep the process from ending."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:  # noqa: BLE001 - it is raised in the loop
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(outcome)
