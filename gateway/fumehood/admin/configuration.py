"""Reading and changing the settings."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Any

from pydantic import Field

from ..datadir import DataDir
from ..identity import Caller
from ..parsing import Strict
from ..services import Services
from ..settings.file import lookup
from ..settings.model import READ_AT_START
from ..settings.recorded import recorded_settings, recorded_value
from .ledger import Ledger
from .setting_checks import SettingChecks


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
        return (await self.set_all(caller, {name: new}))[0]

    async def set_all(self, caller: Caller, values: Mapping[str, NewValue]) -> list[dict[str, Any]]:
        """They are checked together, and if one of them is not valid, none is set."""
        changes = {name: new.value for name, new in values.items()}
        async with self._ledger.open_to(caller, changes):
            await self._check(changes)
            return [await self._change(caller, name, value) for name, value in changes.items()]

    async def _check(self, changes: Mapping[str, str | None]) -> None:
        services, file = self._services, self._services.settings
        new, snapshot = file.edit_all(changes).settings, services.rules.current()
        checks = SettingChecks(file.current, new, services.vault.secrets, snapshot, self._datadir)
        for name in changes:
            await asyncio.to_thread(checks.check, name)

    async def _change(self, caller: Caller, name: str, value: str | None) -> dict[str, Any]:
        file, vault, screen = self._services.settings, self._services.vault, self._services.screen
        edit = file.edit(name, value)
        parsed = lookup(edit.settings, name)
        # The file may hold edits made by hand, which take effect with this one.
        await self._ledger.make(
            lambda: file.apply(edit),
            "settings.changed",
            caller.actor,
            setting=name,
            value=await recorded_value(name, parsed, vault, screen),
            settings=await recorded_settings(edit.settings, vault, screen),
        )
        self._on_change()
        return {"setting": name, "value": parsed, "needs_restart": name.startswith(READ_AT_START)}
