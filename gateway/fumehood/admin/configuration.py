"""Settings and policy."""

import asyncio
from collections.abc import Callable, Mapping
from hashlib import sha256
from typing import Any

from pydantic import Field

from fumehood_secrets import replace_file

from ..datadir import DataDir
from ..errors import GatewayError
from ..identity import Caller
from ..parsing import Strict
from ..policy.authoring import Permit
from ..policy.schema import GROUPS
from ..policy.source import MAX_POLICY_BYTES
from ..rules import Snapshot
from ..rules.files import POLICY
from ..services import Services
from ..settings.file import lookup
from ..settings.model import READ_AT_START
from ..text import clip, nearest
from .ledger import Ledger


class NewValue(Strict):
    value: str | None = Field(max_length=20_000)
    """As it would be typed on a command line. Null restores the default."""


class ConfigurationAdmin:
    def __init__(
        self, services: Services, datadir: DataDir, ledger: Ledger, on_change: Callable[[], None]
    ) -> None:
        self._services = services
        self._datadir = datadir
        self._ledger = ledger
        self._on_change = on_change

    def settings(self, caller: Caller) -> dict[str, Any]:
        caller.require("admin")
        return self._services.settings.current.model_dump(mode="json")

    async def set(self, caller: Caller, name: str, new: NewValue) -> dict[str, Any]:
        file = self._services.settings
        async with self._ledger.open_to(caller):
            edit = file.edit(name, new.value)
            change = {"setting": name, "value": lookup(edit.settings, name)}
            # The file may hold edits made by hand, which take effect with this one.
            await self._ledger.make(
                lambda: file.apply(edit),
                "settings.changed",
                caller.actor,
                **change,
                settings=edit.settings.model_dump(mode="json", exclude_defaults=True),
            )
        self._on_change()
        return change | {"needs_restart": name.startswith(READ_AT_START)}

    async def set_all(self, caller: Caller, values: Mapping[str, NewValue]) -> list[dict[str, Any]]:
        """If one of them is not valid, none is set."""
        caller.require("admin")
        for name, new in values.items():
            self._services.settings.edit(name, new.value)
        return [await self.set(caller, name, new) for name, new in values.items()]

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

    def policy(self, caller: Caller) -> bytes:
        """The file as it is, valid or not."""
        caller.require("admin", "auditor")
        with self._datadir.policy.open("rb") as file:
            return file.read(MAX_POLICY_BYTES + 1)

    async def check_policy(self, caller: Caller, text: bytes) -> Snapshot:
        caller.require("admin", "auditor")
        if len(text) > MAX_POLICY_BYTES:
            raise GatewayError("too_large", f"a policy has at most {MAX_POLICY_BYTES >> 20} MB")
        now = self._services.rules.current()
        return await asyncio.to_thread(Snapshot.compile, {**now.files, POLICY: text}, now.disabled)

    async def replace_policy(self, caller: Caller, text: bytes, replaces: str) -> None:
        """`replaces` is the SHA-256 of the file that was edited, so no one's change is lost."""
        async with self._ledger.open_to(caller):
            after = await self.check_policy(caller, text)
            if after.problems:
                raise GatewayError("invalid_request", "\n".join(after.problems))
            if sha256(self.policy(caller)).hexdigest() != replaces:
                message = "the policy was changed after you began; review your draft again"
                raise GatewayError("conflict", message)
            self._services.rules.keep_stored(after)
            await self._ledger.make(
                lambda: replace_file(self._datadir.policy, text),
                "policy.changed",
                caller.actor,
                policy=after.digest,
            )
