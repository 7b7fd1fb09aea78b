"""Writes a rule for `fumehood policy allow`, and the command line that would ask for one."""

import re
import shlex
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ..identity import Role
from ..parsing import Strict
from .policy import Question

_FILE_TOOLS = ("file_read", "file_write", "file_list")
_Text = Annotated[str, Field(min_length=1, max_length=4000)]


class Permit(Strict):
    tool: _Text
    key: _Text | None = None
    role: Role | None = None
    image: _Text | None = None
    scope: Literal["call", "task"] = "call"
    path: _Text | None = None
    """`*` stands for any characters, slashes too."""
    program: _Text | None = None

    @model_validator(mode="after")
    def _name_one_principal(self) -> Self:
        if (self.key is None) == (self.role is None):
            raise ValueError("give either a key or a role")
        return self

    @classmethod
    def covering(cls, question: Question) -> "Permit":
        tool, arguments = question.tool.name, question.arguments
        return cls.model_construct(
            tool=tool,
            key=question.key,
            image=question.image,
            scope=question.scope,
            path=arguments.get("path", ".") if tool in _FILE_TOOLS else None,
            program=arguments["argv"][0] if tool == "run_command" else None,
        )

    def command(self) -> str:
        options = self.model_dump(exclude_defaults=True).items()
        words = (word for name, value in options for word in (f"--{name}", value))
        return shlex.join(["fumehood", "policy", "allow", *words])

    def cedar(self, taken_ids: set[str]) -> str:
        stem = name = re.sub(r"[^\w.-]+", "-", f"{self.key or self.role}-{self.tool}")
        number = 1
        while name in taken_ids:
            name = f"{stem}-{(number := number + 1)}"
        who = f"== Key::{quote(self.key)}" if self.key else f"in Role::{quote(str(self.role))}"
        where = f" == Image::{quote(self.image)}" if self.image else ""
        conditions = ['context.scope == "call"'] if self.scope == "call" else []
        if self.path:
            conditions.append(f"context.args.path like {quote(self.path)}")
        if self.program:
            conditions.append(f"context.program == {quote(self.program)}")
        when = f"\nwhen {{ {' && '.join(conditions)} }}" if conditions else ""
        head = f"permit (principal {who}, action == Action::{quote(self.tool)}, resource{where})"
        return f"@id({quote(name)})\n{head}{when};\n"


def quote(text: str) -> str:
    def escape(character: str) -> str:
        if character in '"\\':
            return f"\\{character}"
        return character if character.isprintable() else f"\\u{{{ord(character):x}}}"

    return f'"{"".join(map(escape, text))}"'
