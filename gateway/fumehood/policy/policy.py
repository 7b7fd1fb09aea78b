"""The operator's policy: Cedar rules, loaded whole or not at all."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import cedarpy

from ..text import clip
from ..tools import Arguments, Tool
from . import schema
from .rule import Checker, Rule
from .source import PolicyError, statements

_MAX_PROBLEMS = 20


@dataclass(frozen=True, slots=True)
class Question:
    """May this key make this call?"""

    key: str
    roles: Collection[str]
    tool: Tool
    arguments: Arguments
    image: str
    scope: Literal["call", "task"]
    env: Collection[str] = ()


@dataclass(frozen=True, slots=True)
class RequestQuestion:
    """May this key send this request through the proxy?"""

    key: str
    roles: Collection[str]
    tool: str
    scheme: str
    host: str
    port: int
    method: str
    path: str
    query: str
    secrets: Sequence[str]


@dataclass(frozen=True, slots=True)
class Decision:
    verdict: Literal["allow", "deny", "approval"]
    rules: tuple[str, ...] = ()
    reason: str | None = None
    is_by_default: bool = False
    """No rule spoke, so a new permit would change the answer."""


class Policy:
    def __init__(self, file: str, text: str, tools: Iterable[Tool]) -> None:
        """Raises `PolicyError`, with the file and line of each problem."""
        checker = Checker(schema.build(tools))
        rules: dict[str, Rule] = {}
        problems = []
        for statement in statements(file, text):
            try:
                rule = checker.check(statement)
            except PolicyError as error:
                problems += error.problems
            else:
                if rule.id in rules and "@id" not in rule.text:  # it shares its line
                    rule = replace(rule, id=f"{rule.id}+{len(rules)}")
                if rules.setdefault(rule.id, rule) is not rule:
                    problems.append(statement.problem(f"two rules are called {rule.id}; use @id"))
            if len(problems) >= _MAX_PROBLEMS:
                break
        if problems:
            raise PolicyError(problems)
        self.rules = {f"policy{number}": rule for number, rule in enumerate(rules.values())}
        self._schema = checker.schema
        self._entities: dict[tuple[str, frozenset[str]], cedarpy.Entities] = {}
        self._policies = cedarpy.PolicySet.from_str("\n".join(rule.text for rule in rules.values()))

    def decide(self, question: Question) -> Decision:
        context = schema.context(question.tool, question.arguments, question.scope, question.env)
        resource = "Image", question.image
        return self.ask(question.key, question.roles, question.tool.name, resource, context)

    def decide_with_secrets(self, question: Question, secrets: Iterable[str]) -> Decision:
        """The call, and its use of each secret. Any denial denies; any approval is asked for."""
        decision, context = self.decide(question), {"tool": question.tool.name}
        for name in secrets if decision.verdict != "deny" else ():
            use = self.ask(question.key, question.roles, "use_secret", ("Secret", name), context)
            if use.verdict == "deny":
                return replace(use, reason=f"the secret {name}: {use.reason}")
            rules = decision.rules + use.rules
            decision = replace(use if use.verdict == "approval" else decision, rules=rules)
        return decision

    def decide_request(self, question: RequestQuestion) -> Decision:
        names = ("scheme", "port", "method", "path", "query", "secrets", "tool")
        context = {name: getattr(question, name) for name in names}
        return self.ask(question.key, question.roles, "connect", ("Host", question.host), context)

    def ask(
        self,
        key: str,
        roles: Collection[str],
        action: str,
        resource: tuple[str, str],
        context: Mapping[str, object],
    ) -> Decision:
        try:
            request = {
                "principal": {"type": "Key", "id": key},
                "action": {"type": "Action", "id": action},
                "resource": {"type": resource[0], "id": resource[1]},
                "context": json.dumps(context, ensure_ascii=False),
            }
            entities = self._principal(key, frozenset(roles))
            answer = cedarpy.is_authorized(request, self._policies, entities, self._schema)
        except Exception as error:  # noqa: BLE001 - an error while deciding is a denial
            return self._failed([repr(error)])
        # Cedar skips a rule that errs, even a forbid, and may then answer Allow.
        if answer.diagnostics.errors:
            return self._failed(answer.diagnostics.errors)
        return _conclude(answer.allowed, self._named(answer.diagnostics.reasons))

    def _principal(self, key: str, roles: frozenset[str]) -> cedarpy.Entities:
        if (key, roles) not in self._entities:
            parents = [{"type": "Role", "id": role} for role in roles]
            entity = {"uid": {"type": "Key", "id": key}, "attrs": {}, "parents": parents}
            parsed = cedarpy.Entities.from_json_str(json.dumps([entity]), self._schema)
            self._entities[key, roles] = parsed
        return self._entities[key, roles]

    def _named(self, cedar_ids: Collection[str]) -> list[Rule]:
        return [self.rules[name] for name in sorted(cedar_ids, key=lambda name: int(name[6:]))]

    def _failed(self, errors: list[str]) -> Decision:
        at_fault = {word for error in errors for word in error.split("`")[1:2]} & self.rules.keys()
        names = tuple(rule.id for rule in self._named(at_fault))
        cause = clip(errors[0].split("`: ", 1)[-1] if names else errors[0], 300)
        where = f" in the rule {names[0]}" if names else ""
        return Decision(
            "deny", names, f"the policy met an error{where}, which is a denial: {cause}"
        )


def _conclude(is_allowed: bool, rules: list[Rule]) -> Decision:
    names = tuple(rule.id for rule in rules)
    if not rules:
        return Decision("deny", (), "no rule of the policy permits it", is_by_default=True)
    if not is_allowed:
        why = f": {rules[0].reason}" if rules[0].reason else ""
        return Decision("deny", names, f"the rule {rules[0].id} forbids it{why}")
    for rule in rules:
        if rule.approval is not None:
            why = f": {rule.approval}" if rule.approval else ""
            return Decision(
                "approval", names, f"the rule {rule.id} asks for a person's approval{why}"
            )
    return Decision("allow", names)
