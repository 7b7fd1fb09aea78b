"""Reading and changing the settings."""

from collections.abc import Callable, Mapping
from typing import Any

from pydantic import Field

from ..identity import Caller
from ..parsing import Strict
from ..services import Services
from ..settings.file import lookup
from ..settings.model import READ_AT_START
from .ledger import Ledger


class NewValue(Strict):
    value: str | None = Field(max_length=20_000)
    """As it would be typed on a command line. Null restores the default."""


class ConfigurationAdmin:
    def __init__(self, services: Services, ledger: Ledger, on_change: Callable[[], None]) -> None:
        self._services = services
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
