"""Writes a rule for `fumehood policy allow`, and the command line that would ask for one."""

import re
import shlex
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ..identity import Role
from ..parsing import Strict
from .policy import Decision, Question
from .source import quote

_FILE_TOOLS = ("file_read", "file_write", "file_list")
_Text = Annotated[str, Field(min_length=1, max_length=4000)]


class Permit(Strict):
    """For a tool; or for requests to a host, or the use of a secret, perhaps by one tool."""

    tool: _Text | None = None
    key: _Text | None = None
    role: Role | None = None
    image: _Text | None = None
    scope: Literal["call", "task"] = "call"
    path: _Text | None = None
    """`*` stands for any characters, slashes too."""
    program: _Text | None = None
    host: _Text | None = None
    method: _Text | None = None
    secret: _Text | None = None

    @model_validator(mode="after")
    def _name_one_principal(self) -> Self:
        if (self.key is None) == (self.role is None):
            raise ValueError("give either a key or a role")
        if (self.host and self.secret) or not (self.tool or self.host or self.secret):
            raise ValueError(
                "give a tool, a host or a secret; a host and a secret take a rule each"
            )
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

    def explain_denial(self, what: str, decision: Decision) -> str:
        reason = f"{what} is denied to the key {self.key}: {decision.reason}"
        if decision.is_by_default and len(command := self.command()) < 1000:
            reason += f". An admin can allow it with: {command}"
        return reason

    def command(self) -> str:
        options = self.model_dump(exclude_defaults=True).items()
        words = (word for name, value in options for word in (f"--{name}", value))
        return shlex.join(["fumehood", "policy", "allow", *words])

    def cedar(self, taken_ids: set[str]) -> str:
        stem = name = re.sub(
            r"[^\w.-]+", "-", f"{self.key or self.role}-{self.host or self.secret or self.tool}"
        )
        number = 1
        while name in taken_ids:
            name = f"{stem}-{(number := number + 1)}"
        who = f"== Key::{quote(self.key)}" if self.key else f"in Role::{quote(str(self.role))}"
        action, kind, resource = str(self.tool), "Image", self.image
        tests = {"context.args.path like": self.path, "context.program ==": self.program}
        if self.host:
            action, kind, resource = "connect", "Host", self.host.lower()
            tests = {"context.path like": self.path, "context.program ==": self.program}
        elif self.secret:
            action, kind, resource = "use_secret", "Secret", self.secret
        if action != self.tool:
            tests["context.tool =="] = self.tool
        elif self.scope == "call":
            tests = {"context.scope ==": "call", **tests}
        tests["context.method =="] = self.method and self.method.upper()
        conditions = [f"{test} {quote(value)}" for test, value in tests.items() if value]
        when = f"\nwhen {{ {' && '.join(conditions)} }}" if conditions else ""
        where = f" == {kind}::{quote(resource)}" if resource else ""
        head = f"permit (principal {who}, action == Action::{quote(action)}, resource{where})"
        return f"@id({quote(name)})\n{head}{when};\n"
