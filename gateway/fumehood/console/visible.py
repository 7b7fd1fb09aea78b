"""Untrusted text, as text. What would be hidden, or would act, is written as its escape."""

import re

from markupsafe import Markup, escape

from ..text import printable

_NOT_PLAIN = re.compile(r"[^ -~]+")
_NOT_PLAIN_LINES = re.compile(r"[^\n\t -~]+")
# Unicode counts these as printable, yet they are drawn as nothing.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)


def plain(value: object) -> object:
    """What every value in a template goes through, unless a filter here has made markup of it."""
    if value is None:
        return ""
    if isinstance(value, Markup | int | float):
        return value
    return _NOT_PLAIN.sub(lambda run: _escaped(run[0]), str(value))


def marked(text: str) -> Markup:
    """Keeps lines and tabs, and sets each escape apart from text that just looks like one."""
    return Markup(_NOT_PLAIN_LINES.sub(_mark, str(escape(text))))  # noqa: S704 - it is escaped


def verbatim(text: object) -> Markup:
    """For what a form sends back, which must not change on the way."""
    return escape("" if text is None else text)


def lines_that_hide(text: str) -> list[int]:
    lines = enumerate(text.replace("\r\n", "\n").replace("\t", " ").split("\n"), 1)
    return [number for number, line in lines if _escaped(line) != line]


def _escaped(text: str) -> str:
    return _BLANK.sub(lambda match: ascii(match[0])[1:-1], printable(text))


def _mark(run: re.Match[str]) -> str:
    if _escaped(run[0]) == run[0]:
        return run[0]
    # A byte that is not UTF-8 was decoded as a surrogate, and is shown as that byte.
    shown = ((c, _escaped(c).replace(r"\udc", r"\x")) for c in run[0])
    return "".join(c if c == text else f"<mark>{text}</mark>" for c, text in shown)
