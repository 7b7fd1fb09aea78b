"""Refuses a setting that has the right type and still cannot work.

Only what is being set is checked. A file that already holds such a value still opens, and its other
settings can still be changed. No message repeats a value that may be a pasted token.
"""

import re
import ssl
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ..datadir import DataDir
from ..egress.hosts import split_authority
from ..egress.request import HOP_BY_HOP
from ..errors import GatewayError
from ..models.registry import load_provider
from ..rules import Snapshot
from ..settings import Settings, Timeouts
from ..settings.file import lookup
from ..settings.model import SECRET_NAMES
from ..settings.recorded import is_variable_name
from ..text import clip, nearest
from ..tools import BUILT_IN_TOOLS

_LONGEST_DAYS = 365_000
_LARGEST_CA_BYTES = 16 << 20
_FRAMING_HEADERS = {*HOP_BY_HOP, "host", "content-length", "transfer-encoding", "upgrade", "expect"}
_IMAGE = re.compile(
    r"(([A-Za-z0-9.-]+|\[[0-9A-Fa-f:]+\])(:[0-9]+)?/)?[a-z0-9][a-z0-9._-]*(/[a-z0-9][a-z0-9._-]*)*"
    r"(:\w[\w.-]{0,127})?(@[a-z0-9]+:[0-9a-f]{32,})?",
    re.ASCII,
)
# Each default, and the limit that it must not exceed.
_LIMITS = {
    "sandbox.memory_mb": "limits.memory_mb",
    "sandbox.cpus": "limits.cpus",
    "sandbox.pool_min": "sandbox.pool_max",
    **{f"timeouts.{name}": "limits.timeout_ms" for name in Timeouts.model_fields},
}


@dataclass(frozen=True)
class SettingChecks:
    """They read files and import packages, so they are run in a thread."""

    old: Settings
    new: Settings
    secrets: Collection[str]
    snapshot: Snapshot
    datadir: DataDir

    def check(self, name: str) -> None:
        value = lookup(self.new, name)
        try:
            if value or (value == "" and "image" in name):  # elsewhere "" means unset
                self._check_value(name, value)
            self._check_limits(name)
        except ValueError as error:
            raise GatewayError("invalid_request", f"{name}: {error}") from None

    def _check_value(self, name: str, value: Any) -> None:
        if name.count(".") > 1:  # one entry of a table
            section, table, entry = name.split(".", 2)
            name, value = f"{section}.{table}", {entry: value}
        checks: dict[str, Callable[[Any], object]] = {
            **dict.fromkeys(SECRET_NAMES, self._check_secret),
            "model.provider": load_provider,
            "model.name": self._check_script,
            "model.base_url": _check_model_url,
            "model.api_key_env": _check_variable,
            "tasks.default_tools": self._check_tools,
            "plugins.disabled": self._check_plugins,
            "limits.retention_days": _check_days,
            "server.public_url": _check_bare_url,
            "sandbox.engine": _check_engine,
            "sandbox.runtime": _check_runtime,
            "sandbox.namespace": _check_namespace,
            "sandbox.helper_image": _check_image,
            "sandbox.images": _check_images,
            "audit.syslog_url": _check_bare_url,
            "audit.collector_url": _check_url,
            "audit.ca_file": _check_ca_file,
            "egress.upstream_proxy": _check_bare_url,
            "egress.headers": _check_headers,
            "egress.ca_file": _check_ca_file,
            "approvals.webhook_url": _check_url,
        }
        if name in checks:
            checks[name](value)
        elif name.endswith("_ms"):
            _check_days(value // 86_400_000)

    def _check_limits(self, name: str) -> None:
        for default, limit in _LIMITS.items():
            if name not in (default, limit) or not _exceeds(self.new, default, limit):
                continue
            section, field = default.split(".")
            if field not in getattr(self.new, section).model_fields_set:
                continue  # the limit takes the place of a built-in default that exceeds it
            if name == limit and _exceeds(self.old, default, limit):
                continue  # this change is not the cause
            raise ValueError(
                f"{default} would be {lookup(self.new, default)}, which is more than {limit}, "
                f"{lookup(self.new, limit)}; change {limit if name == default else default} first"
            )

    def _check_secret(self, name: str) -> None:
        if name not in self.secrets:
            raise ValueError(
                "this takes the name of a stored secret, and not its value. Store the secret "
                f"first, with `fumehood secrets set NAME`{nearest(name, self.secrets)}"
            )

    def _check_script(self, name: str) -> None:
        if self.new.model.provider == "scripted" and not (self.datadir.root / name).is_file():
            raise ValueError(
                "model.provider is scripted, so this names a file, and there is no such file. "
                f"Give an absolute path, or one within {self.datadir.root}"
            )

    def _check_tools(self, names: list[str]) -> None:
        """The tools of a plugin that is switched off count too."""
        plugins = self.snapshot.plugins.values()
        tools = [*BUILT_IN_TOOLS, *(tool for plugin in plugins for tool in plugin.tools)]
        known = [tool.name for tool in tools]
        for name in (name for name in names if name not in known):
            hint = nearest(name, known) or f"; there are {', '.join(known)}"
            if self.snapshot.problems:
                hint = ", or its plugin is not loaded; `fumehood policy check` shows why"
            raise ValueError(f"there is no tool {clip(name, 128)}{hint}")

    def _check_plugins(self, names: list[str]) -> None:
        """A plugin that was switched off and then deleted must not block switching another."""
        known = [folder.name for folder in self.datadir.plugins.glob("*") if folder.is_dir()]
        for name in sorted({*names} - {*known, *self.old.plugins.disabled}):
            problem = f"{self.datadir.plugins} has no folder {clip(name, 128)}"
            raise ValueError(problem + nearest(name, known))


def _exceeds(settings: Settings, default: str, limit: str) -> bool:
    return bool(lookup(settings, default) > lookup(settings, limit))


def _check_days(days: float) -> None:
    if days > _LONGEST_DAYS:
        raise ValueError("give a time of at most a thousand years")


def _check_variable(name: str) -> None:
    if name.upper().startswith("FUMEHOOD_"):
        raise ValueError("this cannot name one of fumehood's own variables")
    if not is_variable_name(name):
        raise ValueError(
            "this takes the name of a variable in the gateway's environment, such as "
            "OPENAI_API_KEY, and not its value. To store a key, use `fumehood secrets set NAME` "
            "and model.api_key_secret"
        )


def _check_url(url: str) -> None:
    if not url.isprintable() or " " in url:
        raise ValueError("a URL holds no white space")
    try:
        split_authority(urlsplit(url).netloc)
    except ValueError:
        raise ValueError("give a host in ASCII, and no port or one from 1 to 65535") from None


def _check_bare_url(url: str) -> None:
    _check_url(url)
    if (parts := urlsplit(url)).path not in ("", "/") or parts.fragment:
        raise ValueError("give just the scheme, the host and the port, with no path")


def _check_model_url(url: str) -> None:
    _check_url(url)
    if route := re.search(r"(/chat/completions|/v1/messages)/?$", url):
        raise ValueError(f"leave out {route[1]}, which the provider adds")


def _check_ca_file(name: str) -> None:
    path, trust = Path(name), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if not path.is_absolute():
        raise ValueError("give an absolute path, as the gateway has its own working directory")
    try:
        if not path.is_file():
            raise ValueError("there is no such file on the gateway's machine")
        if path.stat().st_size <= _LARGEST_CA_BYTES:
            with suppress(ssl.SSLError):
                trust.load_verify_locations(path)
    except OSError as error:
        raise ValueError(f"the gateway cannot read the file: {error.strerror}") from None
    if not trust.cert_store_stats()["x509"]:
        raise ValueError(
            "the file must hold certificates in PEM, as UTF-8 text. `openssl x509 -inform der` "
            "converts a binary one"
        )


def _check_engine(engine: str) -> None:
    if engine == "kubernetes" and not find_spec("kubernetes_asyncio"):
        raise ValueError('kubernetes needs its client library: pip install ".[kubernetes]"')


def _check_runtime(name: str) -> None:
    if not re.fullmatch(r"\w[\w.-]*", name, re.ASCII):
        raise ValueError("give the name by which the engine knows the runtime, such as runsc")


def _check_namespace(name: str) -> None:
    if name.endswith("-"):
        raise ValueError("a namespace ends with a letter or a digit")


def _check_image(image: str) -> None:
    if len(image) > 512 or not _IMAGE.fullmatch(image):
        raise ValueError("give an image's reference, in lower case, such as node:22-alpine")


def _check_images(images: dict[str, str]) -> None:
    for name, image in images.items():
        if not 0 < len(name) <= 128:
            raise ValueError("an image's name has from 1 to 128 characters")
        _check_image(image)


def _check_headers(headers: dict[str, str]) -> None:
    for name in headers:
        if name.lower() in _FRAMING_HEADERS:
            raise ValueError(f"the proxy sets or removes {name} itself")
