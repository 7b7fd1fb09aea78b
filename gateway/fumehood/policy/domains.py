"""The values that each thing which a rule sees can have, once the gateway has normalised it."""

import json
import re
import shlex
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from glob import escape
from typing import Any
from urllib.parse import quote

from fumehood_sandbox import WorkspaceError, normalise

from ..egress.hosts import DEFAULT_PORTS
from ..egress.paths import readings_of
from ..egress.request import parse_target
from ..names import KEY_NAME, SECRET_NAME, VARIABLE_NAME
from ..text import clip
from ..tools import Tool
from ..tools.builtin import NetworkRequest
from .values import as_json, fields_of, kind_of

Pattern = Sequence[str]
"""The text between the wildcards of a `like`."""

# With a slash before it, a space may be in a file's name: `/opt/My App/run`.
_HAS_ARGUMENTS = re.compile(r"((/usr)?(/local)?/s?bin/)?[^/\s]*\s|.*\s--?\w|$")
_BEGINS_JSON = re.compile(r'["\[{\d-]|(t|tr|tru|true|f|fa|fal|fals|false|)$')
_ENDS_JSON = re.compile(r'["\]}\d]$|^(e|ue|rue|true|se|lse|alse|false|)$')
_URL_ENDINGS = [url[start:] for url in ("https://x/", "http://x/") for start in range(len(url))]


@dataclass(frozen=True)
class Domain:
    rule: str
    """What holds for each of its values, as a clause of a message."""
    spell: Callable[[Any], Any]
    """The gateway's spelling of a value, or None if it has none."""
    examples: Collection[Any] = ("x",)
    """Texts to try in place of a wildcard. For numbers, the least and the greatest."""
    fits: Callable[[Pattern], bool] | None = None
    """Whether a pattern matches any value, where `examples` could not tell."""
    instead: str | None = None
    """The field that was probably meant, by a value that this one cannot have."""

    def has(self, value: object) -> bool:
        return bool(self.spell(value) == value)

    def has_match(self, pattern: Pattern) -> bool:
        if len(pattern) == 1:
            return self.has(pattern[0])
        if self.fits:
            return self.fits(pattern)
        return any(self.has(example.join(pattern)) for example in self.examples)


def one_of(subject: str, values: Collection[Any]) -> Domain:
    by_lower_case = {str(value).lower(): value for value in values}

    def spell(value: Any) -> Any:
        return value if value in values else by_lower_case.get(str(value).lower().strip(" :/"))

    def fits(pattern: Pattern) -> bool:
        wanted = "*".join(map(escape, pattern))
        return any(fnmatchcase(str(value), wanted) for value in values)

    listed = clip(", ".join(json.dumps(value, ensure_ascii=False) for value in values), 200)
    return Domain(f"{subject} is one of {listed}", spell, (), fits)


def _named(rule: str, form: str, tidy: Callable[[str], str], *examples: str) -> Domain:
    def spell(text: str) -> str | None:
        return next((each for each in (text, tidy(text)) if re.fullmatch(form, each)), None)

    return Domain(rule, spell, examples or ("x",))


def _variable(text: str) -> str:
    return text.partition("=")[0].strip("${} ")


def _file_path(text: str) -> str | None:
    with suppress(WorkspaceError):
        return normalise(text)
    return None


def _proxied_method(text: str) -> str | None:
    with suppress(ValueError):
        parse_target(method := _METHOD.spell(text) or "", "/")
        return method or None
    return None


def _proxied_path(text: str) -> str | None:
    """Just a URL that is encoded twice, or has `%3F`, could put `%20` or `?` in a reading."""
    path = "/" + re.sub(r"^https?://[^/]*", "", text).removeprefix("/")
    with suppress(ValueError):
        return None if "?" in path else readings_of(quote(path, safe="/%"))[0]
    return None


def _url(text: str) -> str | None:
    url = text if "://" in text else f"https://{text}"
    if not (origin := re.match(r"https?://[^/?#]+", url)):
        return None
    with suppress(ValueError):
        return url if origin[0].isascii() else NetworkRequest(url=url).url
    return None


def _query(text: str) -> str:
    return re.sub(r"[^!-~]|#", lambda match: quote(match[0]), text.removeprefix("?"))


def _command_line(text: str) -> str | None:
    with suppress(ValueError):
        return shlex.join(shlex.split(text)) or None
    return None


def _fits_a_command_line(pattern: Pattern) -> bool:
    """After a quote or a wildcard, any text could be within an argument."""
    start = pattern[0].partition("'")[0] + "x"
    return _command_line(start) == start


_METHOD = _named(
    "a method is one word in capitals", r"[A-Z0-9_-]+", lambda text: text.upper().strip(), "X"
)
_SECRET = _named("a secret is named like an environment variable", SECRET_NAME, _variable)
_FILE_PATH = Domain(
    "a file's path is relative to /workspace, and has no `.`, `..` or `//` in it, nor `/` at its "
    'end (what a folder holds is `like "FOLDER/*"`)',
    _file_path,
)
_JSON_RULE = "a rule sees this argument as compact JSON with sorted keys"

ENTITIES = {
    "Key": _named(
        "a key's name has up to 64 small letters, digits and any of `_.@-`",
        KEY_NAME,
        lambda text: text.lower().strip(),
    ),
    "Secret": _SECRET,
    "Image": _named("an image's name has 1 to 128 characters", r"(?s).{1,128}", str),
}
_OF_REQUESTS = {
    "scheme": one_of("a scheme", DEFAULT_PORTS),
    "port": Domain(
        "a port is from 1 to 65535", lambda port: port if 0 < port < 65536 else None, (1, 65535)
    ),
    "method": Domain(
        f"{_METHOD.rule}, and the proxy refuses CONNECT, TRACE and TRACK before any rule",
        _proxied_method,
        ("X",),
    ),
    "path": Domain(
        "a request's path begins with `/`, is decoded but for `%2F`, and ends before the query, "
        "which is `context.query`",
        _proxied_path,
        ("x", "/x"),
    ),
    "query": Domain("a query is percent-encoded as it was sent, without its `?`", _query),
    "secrets": _SECRET,
}
_OF_CALLS = {
    "scope": one_of("a scope", ("call", "task")),
    "env": _named("`env` holds the names of variables", VARIABLE_NAME, _variable),
    "program": Domain(
        "`program` is just a command's first word",
        lambda text: None if _HAS_ARGUMENTS.match(text) else text,
        ("x", "./x"),
        instead="context.command_line",
    ),
    "command_line": Domain(
        "a command line has one space between words, and quotes them as Python's `shlex.join` does",
        _command_line,
        fits=_fits_a_command_line,
    ),
}
_OF_BUILT_IN_ARGUMENTS = {
    "path": _FILE_PATH,
    "method": _METHOD,
    "url": Domain(
        "a URL begins with http:// or https://, and its host is ASCII", _url, _URL_ENDINGS
    ),
}


class Domains:
    """By action, and by the path of a field within `context`."""

    def __init__(self, tools: Iterable[Tool]) -> None:
        self._tools = {tool.name: tool for tool in tools}
        self._tool_names = one_of("a tool", self._tools)
        self._arguments: dict[tuple[str, tuple[str, ...]], Domain | None] = {}

    def of(self, action: str, path: tuple[str, ...]) -> Domain | None:
        """None if any value of the right type can occur."""
        if not (tool := self._tools.get(action)):
            return self._tool_names if path == ("tool",) else _OF_REQUESTS.get(path[0])
        if path[0] != "args":
            return _OF_CALLS.get(path[0])
        if not tool.plugin and path[-1] in _OF_BUILT_IN_ARGUMENTS:
            return _OF_BUILT_IN_ARGUMENTS[path[-1]]
        if (action, path) not in self._arguments:
            self._arguments[action, path] = _of_argument(tool, path[1:])
        return self._arguments[action, path]


def _of_argument(tool: Tool, path: tuple[str, ...]) -> Domain | None:
    schema: Any = tool.schema
    for name in path:
        if kind_of(schema) != "object":
            return None
        schema = fields_of(schema).get(name, {})
    kind, subject = kind_of(schema), f"`{'.'.join(path)}`"
    is_json = kind not in ("string", "integer", "boolean")
    if kind in ("object", "number"):
        return None
    if members := [schema["const"]] if "const" in schema else schema.get("enum"):
        values = [as_json(each) if is_json else each for each in members if each is not None]
        listed = one_of(subject, values)
        if not is_json:
            return listed
        rule = f"{listed.rule}, since {_JSON_RULE}"
        return Domain(rule, lambda text: listed.spell(_json(text)), (), listed.fits)

    def if_valid(value: Any) -> Any:
        return value if tool.accepts(path, json.loads(value) if is_json else value) else None

    if is_json:
        return Domain(
            f"{_JSON_RULE}, and the tool's schema must allow it",
            lambda text: if_valid(_json(text)) or if_valid(as_json(text)),
            (),
            lambda parts: bool(_BEGINS_JSON.match(parts[0]) and _ENDS_JSON.search(parts[-1])),
        )
    return Domain(f"the tool's schema refuses this {subject}", if_valid, (), lambda _: True)


def _json(text: str) -> str:
    try:
        return as_json(json.loads(text))
    except (ValueError, RecursionError):
        return as_json(text)
