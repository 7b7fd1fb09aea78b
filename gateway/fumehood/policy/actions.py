"""What the Cedar schema says of each action, indexed for the check of a rule."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from ..tools import Tool
from . import schema
from .expressions import Path

Names = frozenset[str]


class Actions:
    def __init__(self, tools: Iterable[Tool]) -> None:
        declared = schema.build(tools)[""]["actions"]
        asked = {name: action for name, action in declared.items() if "appliesTo" in action}
        self.all = frozenset(asked)
        self._members: dict[str, set[str]] = defaultdict(set)
        self._by_resource: dict[str, set[str]] = defaultdict(set)
        self._by_field: dict[Path, set[str]] = defaultdict(set)
        for name, action in asked.items():
            for group in (name, *(parent["id"] for parent in action.get("memberOf", ()))):
                self._members[group].add(name)
            self._by_resource[action["appliesTo"]["resourceTypes"][0]].add(name)
            self._add_fields(name, ("context",), action["appliesTo"]["context"])

    def within(self, group: str) -> Names:
        return frozenset(self._members.get(group, ()))

    def where(self, variable: str, entity_type: str) -> Names:
        """Those for which `principal`, `action` or `resource` is of this type."""
        if variable == "resource":
            return frozenset(self._by_resource.get(entity_type, ()))
        is_its_type = (variable, entity_type) in (("principal", "Key"), ("action", "Action"))
        return self.all if is_its_type else frozenset()

    def having(self, field: Path) -> Names:
        return frozenset(self._by_field.get(field, ()))

    def _add_fields(self, action: str, path: Path, kind: dict[str, Any]) -> None:
        self._by_field[path].add(action)
        for name, inner in kind.get("attributes", {}).items():
            self._add_fields(action, (*path, name), inner)
