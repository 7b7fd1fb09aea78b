"""Writes rules for `fumehood policy allow`, and the command line that would ask for one."""

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import product
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from ..identity import Role
from ..parsing import Strict
from .policy import Decision, Question
from .source import quote

_FILE_TOOLS = ("file_read", "file_write", "file_list")
_MOST_VALUES = 64
_MOST_RULES = 256

_Text = Annotated[str, Field(min_length=1, max_length=4000)]
_Scope = Literal["call", "task"]


def _one_or_more(item: Any, default: str | None = None) -> BeforeValidator:
    def as_tuple(value: object) -> object:
        if not isinstance(value, list):
            return () if value in (None, default) else (value,)
        if not 0 < len(value) <= _MOST_VALUES:  # an empty list must not come to mean any value
            raise ValueError(f"give from 1 to {_MOST_VALUES} values")
        return tuple(each for index, each in enumerate(value) if each not in value[:index])

    return BeforeValidator(as_tuple, json_schema_input_type=item | list[item] | None)


_Texts = Annotated[tuple[_Text, ...], _one_or_more(_Text)]


class Permit(Strict):
    """For tools; or for requests to hosts, or the use of secrets, perhaps by certain tools.

    Each field takes one value or a list. Every combination of the values is permitted.
    """

    tool: _Texts = ()
    key: _Texts = ()
    role: Annotated[tuple[Role, ...], _one_or_more(Role)] = ()
    image: _Texts = ()
    scope: Annotated[tuple[_Scope, ...], _one_or_more(_Scope, default="call")] = ()
    """`call` by default. With `task`, either scope is permitted."""
    path: _Texts = ()
    """`*` stands for any characters, slashes too."""
    program: _Texts = ()
    host: _Texts = ()
    method: _Texts = ()
    secret: _Texts = ()

    if TYPE_CHECKING:  # a single value is taken too, which the fields' types do not say

        def __init__(self, **fields: str | list[str]) -> None: ...

    @model_validator(mode="after")
    def _make_each_value_count(self) -> Self:
        if bool(self.key) == bool(self.role):
            raise ValueError("give either a key or a role")
        if (self.host and self.secret) or not (self.tool or self.host or self.secret):
            raise ValueError(
                "give a tool, a host or a secret; a host and a secret take a rule each"
            )
        is_for_calls = not (self.host or self.secret)
        is_for_commands = is_for_calls and self.tool == ("run_command",)
        for name, is_lost, home in (
            ("image", self.image and not is_for_calls, "a tool, with no host or secret"),
            ("scope", self.scope and not is_for_calls, "a tool, with no host or secret"),
            ("program", self.program and not is_for_commands, "the tool run_command alone"),
            ("path", self.path and self.secret, "a host, or a tool that takes a path"),
            ("method", self.method and not self.host, "a host"),
        ):
            if is_lost:
                raise ValueError(f"`{name}` can narrow just a rule for {home}")
        if len(self.key or self.role) * len(list(self._targets())) > _MOST_RULES:
            raise ValueError(f"that would take over {_MOST_RULES} rules; add fewer at a time")
        return self

    @classmethod
    def covering(cls, question: Question) -> "Permit":
        tool, arguments = question.tool.name, question.arguments
        return cls.model_construct(
            tool=(tool,),
            key=(question.key,),
            image=(question.image,),
            scope=("task",) if question.scope == "task" else (),
            path=(arguments.get("path", "."),) if tool in _FILE_TOOLS else (),
            program=(arguments["argv"][0],) if tool == "run_command" else (),
        )

    def explain_denial(self, what: str, decision: Decision) -> str:
        reason = f"{what} is denied to the key {self.key[0]}: {decision.reason}"
        if decision.is_by_default and len(command := self.command()) < 1000:
            reason += f". An admin can allow it with: {command}"
        return reason

    def command(self) -> str:
        words = ["fumehood", "policy", "allow"]
        for name, values in self.model_dump(exclude_defaults=True).items():
            for value in values:
                words += [f"--{name}", value]
        return shlex.join(words)

    def cedar(self, taken_ids: set[str]) -> str:
        """A rule for each principal and target. Their names are added to `taken_ids`."""
        rules = []
        for who, (what, action, resource) in product(self.key or self.role, self._targets()):
            stem = name = re.sub(r"[^\w.-]+", "-", f"{who}-{what}")
            number = 1
            while name in taken_ids:
                name = f"{stem}-{(number := number + 1)}"
            taken_ids.add(name)
            principal = f"== Key::{quote(who)}" if self.key else f"in Role::{quote(who)}"
            head = f"permit (principal {principal}, action == Action::{quote(action)}, {resource})"
            when = f"\nwhen {{ {tests} }}" if (tests := " && ".join(self._conditions())) else ""
            rules.append(f"@id({quote(name)})\n{head}{when};\n")
        return "\n".join(rules)

    def _targets(self) -> Iterator[tuple[str, str, str]]:
        """Each with a word for the rule's name, the action, and the test of the resource."""
        for host in self.host:
            yield host, "connect", f"resource == Host::{quote(host.lower())}"
        for secret in self.secret:
            yield secret, "use_secret", f"resource == Secret::{quote(secret)}"
        if not self.host and not self.secret:
            images = [f"resource == Image::{quote(image)}" for image in self.image]
            for tool, resource in product(self.tool, images or ["resource"]):
                yield tool, tool, resource

    def _conditions(self) -> Iterator[str]:
        is_for_calls = not (self.host or self.secret)
        if is_for_calls and "task" not in self.scope:
            yield 'context.scope == "call"'
        subject = "context.path" if self.host else "context.args.path"
        if paths := " || ".join(f"{subject} like {quote(path)}" for path in self.path):
            yield f"({paths})" if len(self.path) > 1 else paths
        yield from _is_one_of("context.program", self.program)
        yield from _is_one_of("context.tool", () if is_for_calls else self.tool)
        yield from _is_one_of("context.method", [method.upper() for method in self.method])


def _is_one_of(subject: str, values: Sequence[str]) -> Iterator[str]:
    if len(values) > 1:
        yield f"[{', '.join(map(quote, values))}].contains({subject})"
    elif values:
        yield f"{subject} == {quote(values[0])}"
