"""What `policy check` reports: all that stops a snapshot loading, and the mistakes that do not.

None of this runs when a snapshot is loaded. A mistake in one rule or plugin denies no other call.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain

from fumehood_secrets import Vault

from ..identity import Keys
from ..names import SECRET_NAME
from ..policy.comparisons import Known
from ..policy.matching import Matcher
from ..policy.rule import Rule
from ..policy.source import Statement
from ..remarks import Remark
from ..settings import Settings
from ..tools import BUILT_IN_TOOLS, Tool, plugins
from .files import POLICY
from .snapshot import Snapshot

_MOST_OF_A_KIND = 100


@dataclass(frozen=True)
class Findings:
    rules: int = 0
    problems: list[str] = field(default_factory=list)
    """While there is one, every call is denied."""
    mistakes: list[str] = field(default_factory=list)
    """What can never match, and what would fail a plugin's calls."""
    warnings: list[str] = field(default_factory=list)


def known_names(keys: Keys, vault: Vault, settings: Settings) -> Known:
    return {
        "Key": {key.name for key in keys.by_name.values() if not key.revoked},
        "Secret": set(vault.secrets),
        "Image": set(settings.sandbox.images),
    }


def examine(
    snapshot: Snapshot, known: Known, *, first_rule: int = 0, with_plugins: bool = True
) -> Findings:
    if not snapshot.policy:
        return Findings(problems=list(snapshot.problems))
    rules = list(snapshot.policy.rules.values())
    findings = Findings(len(rules))
    remarks = _on_rules(snapshot, rules[first_rule:], known)
    for remark in chain(_on_plugins(snapshot, known) if with_plugins else (), remarks):
        kind = findings.mistakes if remark.is_certain else findings.warnings
        if len(kind) < _MOST_OF_A_KIND and remark.text not in kind:
            kind.append(remark.text)
        if len(findings.mistakes) == _MOST_OF_A_KIND:
            break
    return findings


def _on_rules(snapshot: Snapshot, rules: Iterable[Rule], known: Known) -> Iterator[Remark]:
    plugged_in = [tool for plugin in snapshot.plugins.values() for tool in plugin.tools]
    matcher = Matcher([*BUILT_IN_TOOLS, *plugged_in], known)
    for rule in rules:
        yield from matcher.check(Statement(POLICY, rule.line, rule.text))


def _on_plugins(snapshot: Snapshot, known: Known) -> Iterator[Remark]:
    for folder, plugin in snapshot.plugins.items():
        if plugin.is_enabled and folder not in snapshot.disabled:
            yield from plugin.check()
            for index, tool in enumerate(plugin.tools):
                yield from _on_secrets(f"plugins/{folder}/{plugins.MANIFEST}", index, tool, known)


def _on_secrets(file: str, index: int, tool: Tool, known: Known) -> Iterator[Remark]:
    """No name is repeated here that could be a value, pasted in its place."""
    for number, name in enumerate(tool.secrets):
        place = f"{file}: tools.{index}.secrets.{number}"
        if not re.fullmatch(SECRET_NAME, name):
            yield Remark(f"{place}: a secret is named like an environment variable")
        elif name not in known.get("Secret", [name]):
            yield Remark(f"{place}: this secret is not set, so each call is denied", False)
