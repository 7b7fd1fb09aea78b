"""The ways in which servers read a path, and the decision that holds for all of them. No I/O.

A path is sent as it was asked for, and the gateway cannot know what the server makes of it.
Servers, and the proxies in front of them, take some of a few steps, in any order. So the policy is
asked about each path that those steps lead to. An ordinary path has one reading: its decoded form.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from urllib.parse import unquote

from fumehood_sandbox.runner.urls import remove_dot_segments

from ..policy import Decision, Policy, RequestQuestion
from ..text import clip

_MAX_READINGS = 32
_MAX_CHARACTERS = 1 << 17  # of all readings together

_SLASH = "%2F"
_ENCODED_SLASH = re.compile(_SLASH, re.IGNORECASE)
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_NPM_SCOPE = re.compile(r"(/(?:@|%40)\w[\w.-]*)%2[Ff](\w[\w.-]*)(?=/|$)", re.ASCII)

_Step = Callable[[str], str]


def _decode_all_but_slashes(path: str) -> str:
    return _SLASH.join(map(unquote, _ENCODED_SLASH.split(path)))


_TIDYING: tuple[_Step, ...] = (
    remove_dot_segments,
    partial(re.compile(r"//+").sub, "/"),  # nginx and Apache merge slashes
    partial(re.compile(r"^//[^/]*/?").sub, "/"),  # a URL parser takes `//name` for a host
    partial(re.compile(r"^//+[^/]*/?").sub, "/"),  # a WHATWG parser takes `///name` for one too
    partial(re.compile(r";[^/]*").sub, ""),  # servlet containers drop a segment's parameters
    partial(re.compile(r"\\").sub, "/"),  # Windows and WHATWG parsers take either slash
)
_DECODING: tuple[_Step, ...] = (_decode_all_but_slashes, unquote)


def readings_of(path: str) -> tuple[str, ...]:
    """The first is the path decoded once, with `%2F` left as it is. Raises `ValueError`."""
    try:
        if _CONTROL.search(unquote(path, errors="strict")):
            raise ValueError("the path has a control character, which servers read differently")
    except UnicodeDecodeError:
        raise ValueError(
            "the path is not UTF-8 once it is decoded, so no rule can read it"
        ) from None
    # npm asks for `@scope%2fname`. Read either way, that names the same package.
    as_npm_means_it = _NPM_SCOPE.sub(r"\1/\2", path)
    if as_npm_means_it != path and len(readings := _readings_of(as_npm_means_it)) == 1:
        return readings
    return _readings_of(path)


def _readings_of(path: str) -> tuple[str, ...]:
    decoded = [decode(each) for each in _reachable([path], _TIDYING) for decode in _DECODING]
    return tuple(_reachable(decoded, _TIDYING + _DECODING))


def _reachable(paths: Iterable[str], steps: Sequence[_Step]) -> list[str]:
    found = list(dict.fromkeys(paths))
    for path in found:  # the list grows until no step leads to a new path
        found += dict.fromkeys(new for step in steps if (new := step(path)) not in found)
        if len(found) > _MAX_READINGS or sum(map(len, found)) > _MAX_CHARACTERS:
            raise ValueError(
                "servers could read the path in too many ways; write it with fewer of `//`, `..`, "
                "`;`, backslashes and encoded slashes"
            )
    return found


def decide(policy: Policy, question: RequestQuestion, readings: Sequence[str]) -> Decision:
    """Each reading must be allowed. If one of them needs an approval, the request does."""

    @cache
    def ask(path: str) -> Decision:
        return policy.decide_request(replace(question, path=path))

    # A permit that spells out `%2F` is for a server that keeps it, so the reading with a slash in
    # its place needs no permit of its own. A forbid still counts there.
    excused = {path.replace(_SLASH, "/") for path in readings if _is_spelled_out(path, ask)}
    needed = [path for path in readings if not (path in excused and ask(path).is_by_default)]
    strictest = max(needed, key=lambda path: _strictness(ask(path)))
    decision = ask(strictest)
    if decision.verdict != "deny":
        rules = dict.fromkeys(rule for path in needed for rule in ask(path).rules)
        decision = replace(decision, rules=tuple(rules))
    if decision.reason and any(ask(path).verdict != decision.verdict for path in needed):
        reason = f"a server could read the path as {clip(strictest, 200)}, and {decision.reason}"
        return replace(decision, reason=reason)
    return decision


def _is_spelled_out(path: str, ask: Callable[[str], Decision]) -> bool:
    """Whether the path's permit depends on each character of `%2F`, as a wildcard would not."""
    near_misses = (path.replace(_SLASH, other) for other in ("\n2F", "%\nF", "%2\n"))
    return (
        _SLASH in path
        and ask(path).verdict != "deny"
        and all(ask(other).is_by_default for other in near_misses)
    )


def _strictness(decision: Decision) -> tuple[int, bool]:
    """A forbid comes before a missing permit, since no new permit would help."""
    return ("allow", "approval", "deny").index(decision.verdict), not decision.is_by_default
