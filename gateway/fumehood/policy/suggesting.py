"""Drafts the narrowest rules that cover a key's recorded calls and requests."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from . import schema
from .authoring import Permit
from .policy import Question, RequestQuestion
from .source import quote

_MOST_VALUES = 20
_LONGEST_VALUE = 300
_PAYLOADS = ("content", "stdin")
_KEYWORDS = ("true", "false", "if", "then", "else", "in", "is", "like", "has")
_PATH, _FOLDER, _TOP_FOLDER = "context.args.path", "folder", "top folder"
# Of each, the first that can be listed is used.
_LADDERS = (("context.command_line", "context.program"), (_PATH, _FOLDER, _TOP_FOLDER))


@dataclass
class _Seen:
    """What the calls of one tool, in one image, have in common."""

    calls: int = 0
    scopes: set[str] = field(default_factory=set)
    env: set[str] = field(default_factory=set)
    values: dict[str, set[str] | None] = field(default_factory=dict)
    """By Cedar expression. None once there are too many to list, or some call lacked one."""


class Suggestion:
    def __init__(self, key: str) -> None:
        self._key = key
        self._seen: dict[tuple[str, str], _Seen] = defaultdict(_Seen)
        self._permits: dict[Permit, None] = {}

    def add(self, question: Question | RequestQuestion, secrets: Iterable[str] = ()) -> None:
        if isinstance(question, RequestQuestion):
            host, method, tool = question.host, question.method, question.tool
            self._permits[Permit(key=self._key, host=host, method=method, tool=tool)] = None
            return
        for name in secrets:
            self._permits[Permit(key=self._key, secret=name, tool=question.tool.name)] = None
        seen, facts = self._seen[question.tool.name, question.image], dict(_facts(question))
        if not seen.calls:
            seen.values = {name: set() for name in facts}
        for name, values in seen.values.items():
            if values is not None:
                values.add(value := facts.get(name, ""))
                if not 0 < len(value) <= _LONGEST_VALUE or len(values) > _MOST_VALUES:
                    seen.values[name] = None
        seen.calls += 1
        seen.scopes.add(question.scope)
        seen.env.update(question.env)

    def cedar(self) -> str:
        rules = [self._rule(*group, seen) for group, seen in sorted(self._seen.items())]
        taken: set[str] = set()
        return "\n".join([*rules, *(permit.cedar(taken) for permit in self._permits)])

    def _rule(self, tool: str, image: str, seen: _Seen) -> str:
        env = (
            f"{_set(map(quote, seen.env))}.containsAll(context.env)"
            if seen.env
            else "context.env.isEmpty()"
        )
        conditions = [_one_of("context.scope", set(map(quote, seen.scopes))), env]
        listed = {name: values for name, values in seen.values.items() if values}
        for ladder in _LADDERS:
            for coarser in [name for name in ladder if name in listed][1:]:
                del listed[coarser]
        conditions += [_one_of(name, values) for name, values in listed.items()]
        return (
            f"// {seen.calls} call{'s' * (seen.calls > 1)} on record\n"
            f"@id({quote(f'{self._key}-{tool}-in-{image}')})\n"
            f"permit (principal == Key::{quote(self._key)}, action == Action::{quote(tool)}, "
            f"resource == Image::{quote(image)})\nwhen {{\n  "
            + " &&\n  ".join(conditions)
            + "\n};\n"
        )


def _facts(question: Question) -> Iterator[tuple[str, str]]:
    """What a rule could test of this call, each with its value as a Cedar literal."""
    tool = question.tool
    context = schema.context(tool, question.arguments, question.scope, ())
    for name in ("command_line", "program"):
        if name in context:
            yield f"context.{name}", quote(context[name])
    for name in schema.always_given(tool):
        value = context["args"][name]
        is_plain = name.isascii() and name.isidentifier() and name not in _KEYWORDS
        if not isinstance(value, dict) and (tool.plugin or name not in _PAYLOADS):
            access = f".{name}" if is_plain else f"[{quote(name)}]"
            yield (
                f"context.args{access}",
                quote(value) if isinstance(value, str) else json.dumps(value),
            )
    if not tool.plugin and "/" in (path := context["args"].get("path", "")):
        for name, folder in (
            (_FOLDER, path.rpartition("/")[0]),
            (_TOP_FOLDER, path.partition("/")[0]),
        ):
            yield name, quote(folder).replace("*", r"\*")[:-1] + '/*"'


def _one_of(name: str, values: set[str]) -> str:
    if name in (_FOLDER, _TOP_FOLDER):
        return f"({' || '.join(f'{_PATH} like {pattern}' for pattern in sorted(values))})"
    return f"{name} == {min(values)}" if len(values) == 1 else f"{_set(values)}.contains({name})"


def _set(literals: Iterable[str]) -> str:
    return f"[{', '.join(sorted(literals))}]"
