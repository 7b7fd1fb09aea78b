"""Compiles the files into tools and a policy. No I/O."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256

from ..policy import Policy, PolicyError
from ..policy.schema import GROUPS
from ..text import SAVE_AS_UTF8
from ..tools import BUILT_IN_TOOLS, Tool, plugins
from ..tools.plugins import Plugin
from .files import POLICY, check_policy_size

_RESERVED = {*GROUPS, "connect", "use_secret"}


@dataclass(frozen=True)
class Snapshot:
    files: Mapping[str, bytes] = field(default_factory=dict)
    disabled: Collection[str] = ()
    policy: Policy | None = None
    """None while there are problems. The old rules would ignore a new forbid, so none apply."""
    tools: Mapping[str, Tool] = field(default_factory=dict)
    """Those that can be called."""
    problems: Sequence[str] = ()
    listing: bytes = b""
    """The digest of each file, and the plugins that are switched off."""
    plugins: Mapping[str, Plugin] = field(default_factory=dict)
    """By folder, switched on or not."""

    @property
    def digest(self) -> str:
        return sha256(self.listing).hexdigest()

    @classmethod
    def compile(cls, files: Mapping[str, bytes], disabled: Collection[str] = ()) -> "Snapshot":
        digests = {name: sha256(data).hexdigest() for name, data in files.items()}
        listing = json.dumps({"files": digests, "disabled": sorted(disabled)}).encode()
        try:
            tools, loaded = _load_tools(files)
            # Rules may go on naming a tool that is switched off.
            policy = Policy(POLICY, decode_policy(files[POLICY]), tools.values())
        except PolicyError as error:
            return cls(files, disabled, problems=error.problems, listing=listing)
        switched_off = {*disabled, *(n for n, plugin in loaded.items() if not plugin.is_enabled)}
        callable_tools = {n: tool for n, tool in tools.items() if tool.plugin not in switched_off}
        return cls(files, disabled, policy, callable_tools, listing=listing, plugins=loaded)


def decode_policy(policy: bytes) -> str:
    check_policy_size(len(policy))
    try:
        # ASCII in UTF-16 is valid UTF-8, but for its NULs.
        return policy.replace(b"\0", b"\xff").decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = policy.count(b"\n", 0, error.start) + 1
        raise PolicyError([f"{POLICY}:{line}: this is not UTF-8; {SAVE_AS_UTF8}"]) from None


def _load_tools(files: Mapping[str, bytes]) -> tuple[dict[str, Tool], dict[str, Plugin]]:
    folders: dict[str, dict[str, bytes]] = defaultdict(dict)
    for path in sorted(files.keys() - {POLICY}):
        _, folder, name = path.split("/", 2)
        folders[folder][name] = files[path]
    tools = {tool.name: tool for tool in BUILT_IN_TOOLS}
    loaded, problems = {}, []
    for folder, plugin_files in folders.items():
        if plugins.MANIFEST not in plugin_files:
            continue  # it may be on its way in, and offers no tool until then
        try:
            loaded[folder] = plugins.load(folder, plugin_files)
            for index, tool in enumerate(loaded[folder].tools):
                if tool.name in _RESERVED or tools.setdefault(tool.name, tool) is not tool:
                    other = tools[tool.name].plugin if tool.name in tools else None
                    holder = f"the plugin {other}" if other else "fumehood itself"
                    raise plugins.PluginError(f"tools.{index}.name: {holder} has a {tool.name}")
        except plugins.PluginError as error:
            problems.append(f"plugins/{folder}/{plugins.MANIFEST}: {error}")
    if problems:
        raise PolicyError(problems)
    return tools, loaded
