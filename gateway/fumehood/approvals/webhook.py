"""Tells approvers that something waits. It names the approval, and holds none of its contents."""

import asyncio
import json
from typing import Any

import structlog

from fumehood_secrets import Vault

from ..clock import timestamp
from ..outbound import in_daemon_thread, post
from ..settings import SettingsFile
from ..settings.recorded import missing_secret

_PAUSES_SECONDS = (0, 1, 5, 20, 60)

_log = structlog.get_logger()


class Webhook:
    def __init__(self, settings: SettingsFile, vault: Vault) -> None:
        self._settings = settings
        self._vault = vault
        self._posts: set[asyncio.Task[None]] = set()

    def announce(self, approval: dict[str, Any]) -> None:
        if self._settings.current.approvals.webhook_url:
            sending = asyncio.create_task(self._send(approval))
            self._posts.add(sending)
            sending.add_done_callback(self._posts.discard)

    async def _send(self, approval: dict[str, Any]) -> None:
        """A post that timed out may have arrived, so a receiver can hear of an approval twice."""
        for pause in _PAUSES_SECONDS:
            await asyncio.sleep(pause)
            if approval["expires_at"] <= timestamp():
                return
            try:
                await self._post(approval)
                return
            except OSError as error:
                _log.warning("the approvals' webhook failed", error=str(error))

    async def _post(self, approval: dict[str, Any]) -> None:
        settings = self._settings.current
        if not settings.approvals.webhook_url:
            return
        url, secret = str(settings.approvals.webhook_url), settings.approvals.webhook_secret
        if secret and secret not in self._vault.secrets:
            raise OSError(missing_secret("approvals.webhook_secret"))
        text = f"The key {approval['key']} waits for {approval['approval_id']}"
        body = json.dumps({"text": text, **approval}).encode()
        ca_file = settings.egress.ca_file
        await in_daemon_thread(
            lambda: post(url, "application/json", body, self._vault, secret, ca_file)
        )
