"""Cuts a policy's text into its rules. Cedar reports no line numbers, so each is checked alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

MAX_POLICY_BYTES = 4 << 20
# Cedar's parser recurses, and overflowing its stack would end the process.
_MAX_DEPTH = 64
_MAX_OPERATORS = 400

_TOKEN = re.compile(r'//[^\n\r]*|"(?:[^"\\]|\\.)*+"|\w+|&&|\|\||\S', re.DOTALL)
_OPERATORS = {"&&", "||", ".", "[", "+", "-", "*", "if"}

Token = re.Match[str]


class PolicyError(Exception):
    """The policy, or a plugin that it depends on, cannot be loaded."""

    def __init__(self, problems: list[str]) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


@dataclass(frozen=True)
class Statement:
    file: str
    line: int
    text: str

    def problem(self, message: str, offset: int = 0) -> str:
        line = self.line + _count_lines(self.text[:offset])
        return f"{self.file}:{line}: {message}"


def tokens(text: str) -> Iterator[Token]:
    return (match for match in _TOKEN.finditer(text) if not match[0].startswith("//"))


def statements(file: str, text: str) -> Iterator[Statement]:
    start, line, counted, depth, operators = None, 1, 0, 0, 0
    for match in tokens(text):
        token = match[0]
        if start is None:
            start = match.start()
            line, counted = line + _count_lines(text[counted:start]), start
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        operators += token in _OPERATORS
        if depth > _MAX_DEPTH or operators > _MAX_OPERATORS:
            limit = f"a rule nests {_MAX_DEPTH} deep and has {_MAX_OPERATORS} operators at most"
            raise PolicyError([f"{file}:{line}: {limit}; split it, or use a set"])
        if token == ";":  # noqa: S105
            yield Statement(file, line, text[start : match.end()])
            start, depth, operators = None, 0, 0
    if start is not None:
        yield Statement(file, line, text[start:])


def _count_lines(text: str) -> int:
    return text.count("\n") + text.count("\r") - text.count("\r\n")


def quote(text: str) -> str:
    """As a string in Cedar."""

    def escape(character: str) -> str:
        if character in '"\\':
            return f"\\{character}"
        return character if character.isprintable() else f"\\u{{{ord(character):x}}}"

    return f'"{"".join(map(escape, text))}"'
