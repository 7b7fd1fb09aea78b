"""What logs and error messages may show of the settings, which can hold credentials."""

import json
import os
import re
from typing import Any

from fumehood_secrets import Vault

from ..screening import MASK, Screen
from ..text import well_formed
from .model import SECRET_NAMES, Settings

_CREDENTIAL_URLS = ("approvals.webhook_url", "audit.collector_url")
_END_OF_HOST = re.compile(r"[/?#\\]")
_USUAL_VARIABLE = re.compile(r"[A-Z]{1,15}[0-9]{0,2}(_[A-Z]{0,15}[0-9]{0,2})+")


def origin(url: str) -> str:
    """The path of a webhook's or a collector's URL is often its credential."""
    scheme, _, rest = url.partition("://")
    return f"{scheme}://{_END_OF_HOST.split(rest)[0]}"


def missing_secret(setting: str) -> str:
    """The message leaves out the name, which may be a token that was pasted in its place."""
    return f"the secret that {setting} names is not set: fumehood secrets set NAME"


def is_variable_name(text: str) -> bool:
    """A token can be a valid name, so one that is not set must look like OPENAI_API_KEY."""
    return text in os.environ or bool(_USUAL_VARIABLE.fullmatch(text))


async def recorded_settings(settings: Settings, vault: Vault, screen: Screen) -> dict[str, Any]:
    """Those that differ from their defaults, by section."""
    sections = settings.model_dump(mode="json", exclude_defaults=True)
    for section, values in sections.items():
        for name, value in values.items():
            values[name] = await recorded_value(f"{section}.{name}", value, vault, screen)
    return sections


async def recorded_value(name: str, value: Any, vault: Vault, screen: Screen) -> Any:
    """A value from the file or the environment was never checked, so it can be a pasted token."""
    if not value:
        return value
    if name in SECRET_NAMES:
        return value if value in vault.secrets else MASK
    if name == "model.api_key_env" and not is_variable_name(value):
        return MASK
    if name.startswith("egress.headers"):
        value = dict.fromkeys(value, MASK) if isinstance(value, dict) else MASK
    if name in _CREDENTIAL_URLS:
        value = origin(value)
    # A variable that is not UTF-8 holds halves of surrogate pairs, which cannot be searched.
    searchable = json.loads(well_formed(json.dumps(value, ensure_ascii=False)))
    return MASK if await screen.find(searchable) else value
