"""Finds what can never match in a rule that is valid Cedar.

The rule is evaluated for all actions at once. Each expression gives the actions for which it can be
true, and those for which it can be false. A comparison is judged for the actions that reach it.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..remarks import Remark
from ..tools import Tool
from .actions import Actions, Names
from .comparisons import Comparison, Finding, Judge, Known, Literal, comparisons, show
from .domains import Domains
from .expressions import Entity, Node, Path, Positions, chain, conditions, members, path_of, split
from .rule import parse
from .source import Statement


class _Outcome(NamedTuple):
    if_true: Names
    if_false: Names


class Matcher:
    def __init__(self, tools: Iterable[Tool], known: Known) -> None:
        tools = list(tools)
        self._actions = Actions(tools)
        self._judge = Judge(self._actions, Domains(tools), known)

    def check(self, statement: Statement) -> Iterator[Remark]:
        nodes = conditions(parse(statement))
        walk = _Walk(self._actions, self._judge)
        can_match = walk.all_of(nodes, self._actions.all).if_true
        if not can_match and not any(finding.is_certain for finding in walk.findings):
            message = "the rule can never match: this test fails for each action that reaches it"
            walk.findings.append(Finding(message, walk.dead_end or nodes[0]))
        if walk.findings:
            positions = Positions(statement, nodes)
            placed = [(positions.of(finding.node), finding) for finding in walk.findings]
            for offset, finding in sorted(placed, key=lambda pair: pair[0]):
                yield Remark(statement.problem(finding.message, offset), finding.is_certain)


class _Walk:
    def __init__(self, actions: Actions, judge: Judge) -> None:
        self.findings: list[Finding] = []
        self.dead_end: Node | None = None
        """The last test that had just one outcome for all the actions that reached it."""
        self._actions = actions
        self._judge = judge

    def all_of(self, nodes: list[Node], actions: Names) -> _Outcome:
        operands, if_false = chain(nodes, "&&"), Names()
        spellings = _spellings(operands, is_negated=True)
        for operand in operands:
            actions, failed = self._evaluate(operand, actions, spellings)
            if_false |= failed
        self.findings += _contradictions(operands)
        return _Outcome(actions, if_false)

    def _any_of(self, node: Node, actions: Names) -> _Outcome:
        operands, if_true = chain([node], "||"), Names()
        spellings = _spellings(operands, is_negated=False)
        for operand in operands:
            passed, actions = self._evaluate(operand, actions, spellings)
            if_true |= passed
        return _Outcome(if_true, actions)

    def _evaluate(self, node: Node, actions: Names, spellings: "_Spellings") -> _Outcome:
        operator, operands = split(node)
        if operator == "&&":
            return self.all_of([node], actions)
        if operator == "||":
            return self._any_of(node, actions)
        if operator == "!":
            if_true, if_false = self._evaluate(operands["arg"], actions, spellings)
            return _Outcome(if_false, if_true)
        if operator == "if-then-else":
            if_true, if_false = self._evaluate(operands["if"], actions, set())
            then = self._evaluate(operands["then"], if_true, set())
            otherwise = self._evaluate(operands["else"], if_false, set())
            return _Outcome(then.if_true | otherwise.if_true, then.if_false | otherwise.if_false)
        tests = list(comparisons(node))
        if operator != "containsAll":
            spellings = spellings | {_spelling(test.subject, test.literal) for test in tests}
        for test in tests:
            finding = self._judge.judge(test, actions)
            # A rule that lists the right spelling beside a wrong one does what its author meant.
            if finding and _spelling(test.subject, finding.spelling) not in spellings:
                self.findings.append(finding)
        outcome = self._narrow(node, tests, actions)
        if actions and not all(outcome):
            self.dead_end = node
        return outcome

    def _narrow(self, node: Node, tests: list[Comparison], actions: Names) -> _Outcome:
        """Just the tests of an action, a type or a field tell one action from another."""
        operator, operands = split(node)
        if operator in ("has", "is") and (path := path_of(operands["left"])):
            if operator == "has":
                return _Outcome(actions & self._actions.having((*path, operands["attr"])), actions)
            passed = actions & self._actions.where(path[0], operands["entity_type"])
            return _Outcome(passed, actions if "in" in operands else actions - passed)
        if not _is_choice(node, tests) or not isinstance(tests[0].literal, Entity):
            return _Outcome(actions, actions)
        passed = actions & Names().union(*map(self._actions_passing, tests))
        failed = actions - passed if tests[0].subject == ("action",) else actions
        return _Outcome(failed, passed) if operator == "!=" else _Outcome(passed, failed)

    def _actions_passing(self, test: Comparison) -> Names:
        if not isinstance(test.literal, Entity):
            return self._actions.all
        kind, name = test.literal.type, test.literal.id
        if (test.subject, kind) == (("action",), "Action"):
            return self._actions.within(name)
        return self._actions.where(test.subject[0], "Key" if kind == "Role" else kind)


_Spellings = set[tuple[Path, Literal | None]]


def _spelling(subject: Path, literal: Literal | None) -> tuple[Path, Literal | None]:
    """A pattern with no wildcard is the same as its text."""
    return subject, literal[0] if isinstance(literal, tuple) and len(literal) == 1 else literal


def _spellings(operands: list[Node], is_negated: bool) -> _Spellings:
    """The alternatives in `x == a || x == b`, or in `x != a && x != b`."""
    found: _Spellings = set()
    for operand in operands:
        node = operand["!"]["arg"] if "!" in operand else operand
        if (("!" in operand) != ("!=" in node)) == is_negated:
            found |= {_spelling(test.subject, test.literal) for test in comparisons(node)}
    return found


def _is_choice(node: Node, tests: list[Comparison]) -> bool:
    """Whether the node says just that its subject is, or is not, one of these literals."""
    operator, operands = split(node)
    if not tests or operator not in ("==", "!=", "in", "contains"):
        return False
    count = len(members(operands["left"])) + len(members(operands["right"]))
    is_backwards = {"in": tests[0].is_reversed, "contains": not tests[0].is_reversed}
    return count == len(tests) + 1 and not is_backwards.get(operator)


def _contradictions(operands: list[Node]) -> Iterator[Finding]:
    """Such as `method == "PUT" && method == "POST"`, where `||` was meant."""
    earlier: dict[Path, list[Comparison]] = {}
    for operand in operands:
        tests = list(comparisons(operand)) if "==" in operand or "like" in operand else []
        for test in tests if len(tests) == 1 else ():
            others = earlier.setdefault(test.subject, [])
            if other := next((o for o in others if _exclude(o.literal, test.literal)), None):
                both = f"{show(other.literal)} and {show(test.literal)}"
                subject = ".".join(test.subject)
                message = f"`{subject}` can never match both {both}; join the tests with `||`"
                yield Finding(message, test.node)
                return
            others.append(test)


def _exclude(one: Literal, other: Literal) -> bool:
    """Whether no text has both their beginnings, or both their endings."""
    (start, end), (other_start, other_end) = _ends(one), _ends(other)
    can_start = start.startswith(other_start) or other_start.startswith(start)
    return not (can_start and (end.endswith(other_end) or other_end.endswith(end)))


def _ends(literal: Literal) -> tuple[str, str]:
    parts = literal if isinstance(literal, tuple) else (str(literal),)
    whole = "\0" + "\1".join(parts) + "\0"
    return whole.partition("\1")[0], whole.rpartition("\1")[2]
