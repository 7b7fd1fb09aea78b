"""Finds where in a rule an error lies. Cedar does not say, so it is asked about shorter texts."""

import re
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator
from itertools import pairwise

import cedarpy

from .source import Token, tokens

Errors = Callable[[str], Collection[str]]

_AFTER_AN_OPERAND = {"&&", "||", ",", ")", "]", "}", "then", "else", "when", "unless", ";"}
_CLOSERS = {"(": [")"], "[": ["]"], "{": ["}"], "if": ["else true", "then true"]}
_REST_OF_SCOPE = [", resource", ", action"]
_BEGINS_A_RULE = re.compile(r"@|(permit|forbid)\b")


def locate_syntax_error(text: str, error: str) -> tuple[str, int]:
    """The message, and its offset in the text of one rule."""
    found = list(tokens(text))
    if "end of input" in error:
        return error.replace("end of input", "end; does the rule lack its `;`?"), found[-1].start()
    if not error.startswith(("unexpected token", "invalid token")):
        return error, locate(text, error, _syntax_errors)

    def has_the_error(token: Token) -> bool:
        return error in _syntax_errors(f"{text[: token.end()]} ;")

    is_at_the_end = error.endswith("`;`")
    index = len(found) if is_at_the_end else bisect_left(found, True, key=has_the_error)
    return _explain(text, error, found[: index + 1])


def locate(text: str, error: str, errors_of: Errors) -> int:
    """The offset of the first operand that brings the error, or of a word in it that is named."""
    found = list(tokens(text))
    cuts = list(_cuts(found))

    def has_the_error(cut: tuple[int, str]) -> bool:
        return error in errors_of(f"{text[: found[cut[0]].start()]} {cut[1]};")

    index = bisect_left(cuts, True, key=has_the_error)
    bounds = [-1, *(position for position, _ in cuts), len(found)]
    suspects = found[bounds[index] + 1 : bounds[index + 1]] or found[bounds[index] :]
    named = re.findall(r"""(\w+|[^\w\s"'`])"?(?:['`]|$)""", error)
    at_fault = [token for name in named for token in suspects if token[0].strip('"') == name]
    operands = [token for token in suspects if token[0] not in {*_AFTER_AN_OPERAND, *_CLOSERS}]
    return [*at_fault, *operands, *suspects][0].start()


def first_mention(text: str, word: str, after: str) -> int:
    """The offset of a name or a string that comes right after the token `after`."""
    for before, token in pairwise(tokens(text)):
        if before[0] == after and token[0].strip('"') == word:
            return token.start()
    return next((token.start() for token in tokens(text) if token[0].strip('"') == word), 0)


def _explain(text: str, error: str, so_far: list[Token]) -> tuple[str, int]:
    """Cedar stopped at the last of these tokens. Two slips show only well after they are made."""
    for before, token in pairwise(so_far):
        is_swallowed = "\n" in before[0] and before.end() == token.start()
        if is_swallowed and token[0] not in {*_AFTER_AN_OPERAND, ".", "=", "!"}:
            return 'this string lacks its closing `"`', before.start()
    words = [token[0] for token in so_far]
    effect = next((n for n, word in enumerate(words) if word in ("permit", "forbid")), len(words))
    for before, token in pairwise(so_far[effect:]):
        if before[0] in (")", "}") and _BEGINS_A_RULE.match(token[0]):
            return "the rule lacks its `;`", before.start()
    last = so_far[-1]
    return (f"{error} `{last[0][:20]}`" if error == "invalid token" else error), last.start()


def _cuts(found: list[Token]) -> Iterator[tuple[int, str]]:
    """Each token before which the rule can be cut, with the text that would then complete it."""
    owed: list[str] = []
    is_past_the_effect = False
    for index, token in enumerate(found):
        if token[0] in _AFTER_AN_OPERAND:
            scope = "" if is_past_the_effect else " permit (principal, action, resource)"
            yield index, " ".join(reversed(owed)) + scope
            if owed and owed[-1].startswith(token[0]):
                owed.pop()
        owed += _CLOSERS.get(token[0], [])
        is_annotation = index > 1 and found[index - 2][0] == "@"
        if token[0] == "(" and not is_past_the_effect and not is_annotation:
            is_past_the_effect = True
            owed += _REST_OF_SCOPE


def _syntax_errors(text: str) -> list[str]:
    try:
        cedarpy.PolicySet.from_str(text)
    except ValueError as error:
        return [str(error)]
    return []
