import asyncio
import time
from types import SimpleNamespace

import pytest

from fumehood.approvals import webhook
from fumehood.clock import timestamp
from fumehood.settings import Settings


@pytest.mark.anyio
@pytest.mark.parametrize(("failures", "left", "posts"), [(2, 900, 3), (9, 900, 5), (9, -1, 0)])
async def test_it_is_tried_again_until_it_arrives_or_expires(monkeypatch, failures, left, posts):
    tried = []

    def post(*arguments):
        tried.append(arguments)
        if len(tried) <= failures:
            raise OSError("the server answered 503")

    monkeypatch.setattr(webhook, "post", post)
    monkeypatch.setattr(webhook, "_PAUSES_SECONDS", [0] * len(webhook._PAUSES_SECONDS))
    settings = Settings.model_validate({"approvals": {"webhook_url": "https://hook.test"}})
    hook = webhook.Webhook(SimpleNamespace(current=settings), None)
    hook.announce({"key": "ci", "approval_id": "a", "expires_at": timestamp(time.time() + left)})
    await asyncio.gather(*hook._posts)
    assert len(tried) == posts
