"""Reading and changing the policy."""

import asyncio
from hashlib import sha256
from typing import Any

from fumehood_secrets import replace_file

from ..datadir import DataDir
from ..errors import GatewayError
from ..identity import Caller
from ..policy.authoring import Permit
from ..policy.schema import GROUPS
from ..policy.source import MAX_POLICY_BYTES
from ..rules import Snapshot
from ..rules.files import POLICY
from ..services import Services
from ..text import clip, nearest
from .ledger import Ledger


class PolicyAdmin:
    def __init__(self, services: Services, datadir: DataDir, ledger: Ledger) -> None:
        self._services = services
        self._datadir = datadir
        self._ledger = ledger

    async def allow(self, caller: Caller, permit: Permit) -> dict[str, Any]:
        async with self._ledger.open_to(caller):
            if permit.key:
                self._services.keys.get(permit.key)
            before = self._services.rules.current()
            if not before.policy:
                raise GatewayError("conflict", f"mend this first: {before.problems[0]}")
            tools = [*before.tools, *(t.name for p in before.plugins.values() for t in p.tools)]
            if permit.tool and permit.tool not in (*tools, *GROUPS):
                message = f"there is no tool {clip(permit.tool, 64)}{nearest(permit.tool, tools)}"
                raise GatewayError("invalid_request", message)
            rule = permit.cedar({rule.id for rule in before.policy.rules.values()})
            text = before.files[POLICY] + f"\n{rule}".encode()
            after = Snapshot.compile({**before.files, POLICY: text}, before.disabled)
            if after.problems:
                cause = after.problems[0].partition(": ")[2]
                raise GatewayError("invalid_request", f"that rule would not load: {cause}")
            await self._ledger.make(
                lambda: replace_file(self._datadir.policy, text),
                "policy.changed",
                caller.actor,
                rule=rule,
                policy=after.digest,
            )
        return {"rule": rule}

    def read(self, caller: Caller) -> bytes:
        """The file as it is, valid or not."""
        caller.require("admin", "auditor")
        with self._datadir.policy.open("rb") as file:
            return file.read(MAX_POLICY_BYTES + 1)

    async def check(self, caller: Caller, text: bytes) -> Snapshot:
        caller.require("admin", "auditor")
        if len(text) > MAX_POLICY_BYTES:
            raise GatewayError("too_large", f"a policy has at most {MAX_POLICY_BYTES >> 20} MB")
        now = self._services.rules.current()
        return await asyncio.to_thread(Snapshot.compile, {**now.files, POLICY: text}, now.disabled)

    async def replace(self, caller: Caller, text: bytes, replaces: str) -> None:
        """`replaces` is the SHA-256 of the file that was edited, so no one's change is lost."""
        async with self._ledger.open_to(caller):
            after = await self.check(caller, text)
            if after.problems:
                raise GatewayError("invalid_request", "\n".join(after.problems))
            if sha256(self.read(caller)).hexdigest() != replaces:
                message = "the policy was changed after you began; review your draft again"
                raise GatewayError("conflict", message)
            self._services.rules.keep_stored(after)
            await self._ledger.make(
                lambda: replace_file(self._datadir.policy, text),
                "policy.changed",
                caller.actor,
                policy=after.digest,
            )
