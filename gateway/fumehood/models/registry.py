"""Finds the configured provider, and its key."""

import asyncio
import os
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from urllib.parse import urlsplit

from fumehood_secrets import Secret, Vault

from ..errors import GatewayError
from ..settings import ModelSettings, SettingsFile
from ..settings.recorded import is_variable_name, missing_secret
from .protocol import Delta, ModelError, Provider, ProviderConfig, Request

_GROUP = "fumehood.providers"
_HOW_TO_SET = """\
a task with `input` needs a model, and none is set. For any OpenAI-compatible server:
  fumehood config set model.provider openai
  fumehood config set model.base_url http://127.0.0.1:11434/v1
  fumehood config set model.name MODEL
and, if it takes a key:
  fumehood secrets set MODEL_KEY
  fumehood config set model.api_key_secret MODEL_KEY"""


class Models:
    def __init__(self, settings: SettingsFile, vault: Vault, data_directory: Path) -> None:
        self._settings = settings
        self._vault = vault
        self._data_directory = data_directory
        self._made: tuple[ProviderConfig, Provider] | None = None
        self._under_way: set[object] = set()

    @property
    def in_flight(self) -> int:
        return len(self._under_way)

    def require(self) -> ProviderConfig:
        model = self._settings.current.model
        if not model.provider:
            raise GatewayError("no_model", _HOW_TO_SET)
        if not model.name:
            raise _unusable("model.name is not set: fumehood config set model.name MODEL")
        return ProviderConfig(model, self._data_directory, self._api_key(model))

    async def current(self) -> tuple[ProviderConfig, Provider]:
        config = self.require()
        if not self._made or self._made[0] != config:
            provider = await asyncio.to_thread(_make, config)  # imports take seconds
            self._made = config, _Counted(provider, self._under_way)
        return self._made

    def _api_key(self, model: ModelSettings) -> str | None:
        if name := model.api_key_secret:
            if not (secret := self._vault.secrets.get(name)):
                raise _unusable(missing_secret("model.api_key_secret"))
            if not secret.may_go_to(urlsplit(model.base_url or "").hostname):
                raise _unusable(f"the secret {name} is not bound to the host of model.base_url")
        elif name := model.api_key_env:
            if name.upper().startswith("FUMEHOOD_"):
                raise _unusable("model.api_key_env cannot name one of fumehood's own variables")
            if not (secret := Secret(os.environ.get(name, "").strip())).value:
                shown = name if is_variable_name(name) else "what model.api_key_env names"
                raise _unusable(f"{shown} is not set in the gateway's environment")
        else:
            return None
        if not secret.fits_a_header:
            raise _unusable(f"{name} holds characters that cannot go in a header; set it again")
        return secret.value


class _Counted:
    def __init__(self, provider: Provider, under_way: set[object]) -> None:
        self._provider = provider
        self._under_way = under_way

    async def stream(self, request: Request) -> AsyncGenerator[Delta, None]:
        self._under_way.add(mark := object())
        try:
            async with aclosing(self._provider.stream(request)) as deltas:
                async for delta in deltas:
                    yield delta
        finally:
            self._under_way.remove(mark)


@cache
def provider_names() -> list[str]:
    return sorted(entry_points(group=_GROUP).names)


def load_provider(name: str) -> type[Provider]:
    """Raises `ValueError` if there is none of that name, or it lacks a package."""
    providers = entry_points(group=_GROUP)
    if name not in providers.names:
        known = ", ".join(sorted(providers.names))
        raise ValueError(
            f"there is no such provider; choose from {known}. For any OpenAI-compatible server, "
            "such as Ollama, choose openai and set model.base_url"
        )
    try:
        provider: type[Provider] = providers[name].load()
    except ImportError as error:
        raise ValueError(f"the provider {name} needs a package: pip install {error.name}") from None
    return provider


def _make(config: ProviderConfig) -> Provider:
    try:
        return load_provider(str(config.model.provider))(config)
    except (ValueError, ImportError, ModelError) as error:
        raise _unusable(str(error)) from None


def _unusable(reason: str) -> GatewayError:
    return GatewayError("no_model", f"the model cannot be used: {reason}")
