"""Reading and changing the policy."""

import asyncio
from hashlib import sha256
from typing import Any

from fumehood_secrets import replace_file

from ..datadir import DataDir
from ..errors import GatewayError
from ..identity import Caller
from ..parsing import Strict
from ..policy.authoring import Permit
from ..policy.comparisons import Known
from ..policy.source import MAX_POLICY_BYTES
from ..rules import Snapshot
from ..rules.files import POLICY
from ..rules.findings import Findings, examine, known_names
from ..services import Services
from ..text import clip, nearest
from .ledger import Ledger


class Draft(Strict):
    policy: str | None = None
    """Without it, the policy in force is checked."""


class PolicyAdmin:
    def __init__(self, services: Services, datadir: DataDir, ledger: Ledger) -> None:
        self._services = services
        self._datadir = datadir
        self._ledger = ledger

    async def allow(self, caller: Caller, permit: Permit) -> dict[str, Any]:
        """Adds all of the permit's rules, or none. Mistakes in the other rules do not count."""
        async with self._ledger.open_to(caller, permit):
            before = self._services.rules.current()
            for key in permit.key:
                self._services.keys.get(key)
            if not before.policy:
                raise GatewayError("conflict", f"mend this first: {before.problems[0]}")
            tools = [*before.tools, *(t.name for p in before.plugins.values() for t in p.tools)]
            for tool in set(permit.tool).difference(tools):
                message = f"there is no tool {clip(tool, 64)}{nearest(tool, tools)}"
                raise GatewayError("invalid_request", message)
            rule = permit.cedar({rule.id for rule in before.policy.rules.values()})
            text = before.files[POLICY] + f"\n{rule}".encode()
            after = await self.check(caller, text)
            found = await self.examine_rules(caller, after, first=len(before.policy.rules))
            if faults := _without_places(found.problems + found.mistakes):
                raise GatewayError("invalid_request", f"no rule was added: {faults[0]}")
            if self.read(caller) != before.files[POLICY]:
                raise GatewayError("conflict", "the policy was edited meanwhile; try again")
            await self._ledger.make(
                lambda: replace_file(self._datadir.policy, text),
                "policy.changed",
                caller.actor,
                rule=rule,
                policy=after.digest,
            )
        return {"rule": rule, "warnings": _without_places(found.warnings)}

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

    async def examine(self, caller: Caller, draft: Draft) -> Findings:
        """The policy and the plugins."""
        caller.require("admin", "auditor")
        snapshot = self._services.rules.current()
        if draft.policy is not None:
            snapshot = await self.check(caller, draft.policy.encode())
        return await asyncio.to_thread(examine, snapshot, self._known_names())

    async def examine_rules(self, caller: Caller, snapshot: Snapshot, first: int = 0) -> Findings:
        caller.require("admin", "auditor")
        known = self._known_names()
        return await asyncio.to_thread(
            examine, snapshot, known, first_rule=first, with_plugins=False
        )

    async def replace(self, caller: Caller, text: bytes, replaces: str) -> None:
        """`replaces` is the SHA-256 of the file that was edited, so no one's change is lost."""
        async with self._ledger.open_to(caller, text.decode(errors="replace")):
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

    def _known_names(self) -> Known:
        services = self._services
        return known_names(services.keys, services.vault, services.settings.current)


def _without_places(messages: list[str]) -> list[str]:
    return list(dict.fromkeys(message.partition(": ")[2] for message in messages))
