"""Judges one comparison of a literal with a value that the gateway gives to a rule."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from operator import ge, gt, le, lt

from fumehood_sandbox.runner.urls import remove_dot_segments

from ..text import clip, nearest
from .actions import Actions, Names
from .domains import ENTITIES, Domain, Domains
from .expressions import Entity, Node, Path, literal_of, members, path_of, pattern_of, split
from .source import quote

Literal = Entity | str | int | tuple[str, ...]
"""A tuple is a pattern: the text between its wildcards."""
Known = Mapping[str, Collection[str]]
"""The names that exist, by entity type. Those of a type that is missing are not looked up."""

_EQUALITIES = ("==", "!=", "in", "contains", "containsAny", "containsAll")
_ORDERS = {"<": (lt, gt), "<=": (le, ge), ">": (gt, lt), ">=": (ge, le)}
_WILDCARD = "70594831"  # it stands in while a pattern is respelled, since no spelling alters digits


@dataclass(frozen=True)
class Comparison:
    subject: Path
    operator: str
    literal: Literal
    node: Node
    is_reversed: bool = False


@dataclass(frozen=True)
class Finding:
    message: str
    node: Node
    is_certain: bool = True
    spelling: Literal | None = None


def comparisons(node: Node) -> Iterator[Comparison]:
    operator, operands = split(node)
    if operator == "like" and (subject := path_of(operands["left"])):
        yield Comparison(subject, operator, tuple(pattern_of(operands)), node)
    elif operator in _EQUALITIES or operator in _ORDERS:
        for one, other in (("left", "right"), ("right", "left")):
            subjects = members(operands[one])
            if len(subjects) == 1 and (subject := path_of(subjects[0])):
                for member in members(operands[other]):
                    if (literal := literal_of(member)) is not None:
                        yield Comparison(subject, operator, literal, member, one == "right")


class Judge:
    def __init__(self, actions: Actions, domains: Domains, known: Known) -> None:
        self._actions = actions
        self._domains = domains
        self._known = known

    def judge(self, test: Comparison, reached_by: Names) -> Finding | None:
        """`reached_by` are the actions for which Cedar can come to this comparison."""
        if isinstance(test.literal, Entity):
            return self._judge_entity(test, test.literal)
        actions = sorted(reached_by & self._actions.having(test.subject))
        if not actions or len(test.subject) < 2:
            return None
        domains = [self._domains.of(action, test.subject[1:]) for action in actions]
        by_domain = {id(domain): domain for domain in domains if domain}
        found = {number: _judge_value(test, domain) for number, domain in by_domain.items()}
        findings = {a: f for a, d in zip(actions, domains, strict=True) if (f := found.get(id(d)))}
        if len(findings) == len(actions):
            return findings[actions[0]]
        for action, finding in findings.items():
            if finding.spelling and action in self._actions.within("builtin"):
                return replace(
                    finding, message=f"for {action}, {finding.message}", is_certain=False
                )
        return _doubt_asterisk(test) or _doubt_untidy_path(test) or self._look_up_secret(test)

    def _judge_entity(self, test: Comparison, entity: Entity) -> Finding | None:
        is_group = entity.type == "Role" or (
            entity.type == "Action" and entity.id not in self._actions.all
        )
        if is_group and test.operator != "in":
            why = "it is a group, so test for it with `in`"
            return Finding(f"{show(entity)} can never match: {why}", test.node)
        if entity.type in ENTITIES and (
            finding := _judge_value(replace(test, literal=entity.id), ENTITIES[entity.type], entity)
        ):
            return finding
        return self._look_up(entity, test.node)

    def _look_up_secret(self, test: Comparison) -> Finding | None:
        is_secret = test.subject == ("context", "secrets")
        return self._look_up(Entity("Secret", str(test.literal)), test.node) if is_secret else None

    def _look_up(self, entity: Entity, node: Node) -> Finding | None:
        names = self._known.get(entity.type)
        if names is None or entity.id in names:
            return None
        same = [name for name in names if name.lower() == entity.id.lower()]
        hint = f"; did you mean {same[0]}?" if same else nearest(entity.id, names)
        message = f"there is no {entity.type.lower()} `{clip(entity.id, 130)}`{hint}"
        return Finding(message, node, is_certain=False)


def _judge_value(test: Comparison, domain: Domain, entity: Entity | None = None) -> Finding | None:
    literal = test.literal
    spelling: Literal | None
    if test.operator in _ORDERS and isinstance(literal, int):
        holds = _ORDERS[test.operator][test.is_reversed]
        if not domain.examples or any(holds(end, literal) for end in domain.examples):
            return None
        spelling = None
    elif isinstance(literal, tuple):
        if domain.has_match(literal):
            return None
        spelling = _respell_pattern(literal, domain)
    elif domain.has(literal):
        return None
    elif (spelling := domain.spell(literal)) is not None and not domain.has(spelling):
        spelling = None
    if entity:
        literal, spelling = entity, spelling and Entity(entity.type, str(spelling))
    advice = "" if spelling is None else f"; write {show(spelling)}"
    if domain.instead:
        operator = "like" if isinstance(literal, tuple) else "=="
        advice = f"; use `{domain.instead} {operator} {show(literal)}`"
    message = f"{show(literal)} can never match: {domain.rule}{advice}"
    return Finding(message, test.node, spelling=spelling)


def _respell_pattern(pattern: tuple[str, ...], domain: Domain) -> tuple[str, ...] | None:
    """A guard such as `*/../*` gets no advice, since `*` is not what it means."""
    if len(pattern) > 1 and not pattern[0] and not "".join(pattern).strip("/."):
        return None
    spelled = tuple((domain.spell(_WILDCARD.join(pattern)) or "").split(_WILDCARD))
    return spelled if len(spelled) == len(pattern) and domain.has_match(spelled) else None


def _doubt_asterisk(test: Comparison) -> Finding | None:
    is_name = test.subject[-1] in ("path", "program", "url")
    if is_name and isinstance(test.literal, str) and "*" in test.literal:
        message = f"in {show(test.literal)}, `*` is a wildcard only after `like`"
        return Finding(message, test.node, is_certain=False)
    return None


def _doubt_untidy_path(test: Comparison) -> Finding | None:
    """It matches one reading of a request's path, and the policy is asked about the others too."""
    is_pattern = isinstance(test.literal, tuple)
    text = _WILDCARD.join(test.literal) if isinstance(test.literal, tuple) else str(test.literal)
    if test.subject != ("context", "path") or not text.startswith("/"):
        return None
    if (tidy := remove_dot_segments(re.sub("//+", "/", text))) == text:
        return None
    spelling = tuple(tidy.split(_WILDCARD)) if is_pattern else tidy
    message = (
        f"{show(test.literal)} matches just a request that is spelled so, "
        f"and a permit needs the reading {show(spelling)} too"
    )
    return Finding(message, test.node, is_certain=False, spelling=spelling)


def show(literal: Literal) -> str:
    """As it is written in Cedar."""
    if isinstance(literal, Entity):
        return f"{literal.type}::{show(literal.id)}"
    if isinstance(literal, tuple):
        parts = (quote(part)[1:-1].replace("*", r"\*") for part in literal)
        return clip(f'"{"*".join(parts)}"', 200)
    return clip(quote(literal), 200) if isinstance(literal, str) else str(literal).lower()
