"""Finds why a plugin's handler could not be called. The code is parsed, and never run.

Python can bind a name in ways that no parser sees. Whatever is not certain is let pass.
"""

import ast
import re
import warnings
from collections.abc import Collection, Iterator, Mapping
from importlib.util import resolve_name

from ..remarks import Remark
from ..text import SAVE_AS_UTF8, nearest

# A parsed file takes a hundred times its size, and holds up the gateway while it is parsed.
_MOST_PARSED_BYTES = 1 << 20

# The image's Python may be newer than ours. These are the forms that 3.12 to 3.15 added.
_NEWER_SYNTAX = re.compile(
    r"""\btype\s+\w+\s*[\[=] | \b(def|class)\s+\w+\s*\[ | \blazy\s+(import|from)\b
    | \bexcept\b[^(]*, | \b(t|rt|tr)["'] | unpacking\ cannot\ be\ used
    | \b(f|rf|fr)(?P<quote>["']).*?\{[^{}]*((?P=quote)|\\|\#|$) | ^f-string""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
# The script that calls a handler has imported these already.
_TAKEN_MODULES = {
    "enum",
    "functools",
    "importlib",
    "io",
    "json",
    "os",
    "re",
    "sys",
    "time",
    "types",
}

_Function = ast.FunctionDef | ast.AsyncFunctionDef

warnings.filterwarnings("ignore", module="plugins/")  # the compiler's remarks on a plugin's style


class Code:
    """The Python files of one plugin."""

    def __init__(self, folder: str, files: Mapping[str, bytes]) -> None:
        self.remarks: list[Remark] = []
        """On the files that handlers import, each with its file and line."""
        self._folder = folder
        self._files = files
        self._trees: dict[str, ast.Module | None] = {}
        self._bytes_left = _MOST_PARSED_BYTES

    def check(
        self, module: str, function: str, declared: Collection[str], is_closed: bool
    ) -> Iterator[str]:
        """Unless `is_closed`, a call can bring more arguments than the `declared` ones."""
        if (top := module.partition(".")[0]) in _TAKEN_MODULES:
            yield f"Python's own module {top} would be imported instead; rename the file"
        self._import(module)
        try:
            definition = self._definition(module, function, set())
        except LookupError as error:
            yield str(error)
        else:
            yield from _check_signature(definition, declared, is_closed) if definition else ()

    def _import(self, module: str) -> None:
        """Parses the plugin's own modules that importing this one is certain to import."""
        pending = [module]
        while pending:
            name = pending.pop()
            if name in self._trees or not name:
                continue
            pending.append(name.rpartition(".")[0])
            tree = self._trees[name] = self._parse(name)
            for node in tree.body if tree else ():
                if isinstance(node, ast.Import):
                    pending += [alias.name for alias in node.names]
                elif isinstance(node, ast.ImportFrom) and (source := self._source(name, node)):
                    pending += [f"{source}.{alias.name}" for alias in node.names]
                elif isinstance(node, ast.ImportFrom):
                    message = "a relative import cannot work here; import the file by its name"
                    self._remark(name, node.lineno, message)

    def _parse(self, module: str) -> ast.Module | None:
        if not (file := self._file(module)):
            return None
        source, name = self._files[file], f"plugins/{self._folder}/{file}"
        if len(source) > self._bytes_left:
            limit = f"{_MOST_PARSED_BYTES >> 20} MB of a plugin's code"
            self._remark(module, 1, f"it was not checked, since just {limit} is", is_certain=False)
            return None
        self._bytes_left -= len(source)
        if b"\0" in source:
            self._remark(module, 1, f"this is not UTF-8; {SAVE_AS_UTF8}")
            return None
        try:
            compile(source, name, "exec", dont_inherit=True)  # finds more than the parser does
            return ast.parse(source, name)
        except SyntaxError as error:
            self._remark_on_syntax(module, source, error)
        except (ValueError, RecursionError, MemoryError):
            self._remark(module, 1, "it was not checked: it cannot be parsed", is_certain=False)
        return None

    def _remark_on_syntax(self, module: str, source: bytes, error: SyntaxError) -> None:
        line = error.lineno or 1
        lines = source.splitlines()[line - 1 : max(error.end_lineno or 0, line)]
        near = b"\n".join(lines)[:2000].decode(errors="replace")
        if _NEWER_SYNTAX.search(f"{error.msg}\n{near}"):
            message = f"it was not checked, as it may be for a newer Python: {error.msg}"
            self._remark(module, line, message, is_certain=False)
        else:
            self._remark(module, line, error.msg)

    def _definition(self, module: str, name: str, seen: set[str]) -> _Function | None:
        """The function, if it is sure to be the one. Raises `LookupError` if there is none."""
        if module in seen or not (tree := self._trees.get(module)) or _binds_unseen(tree, name):
            return None
        scope = list(_scope(tree))
        bindings = [node for node in scope if {name, "*"}.intersection(_names_bound(node))]
        if not bindings:
            known = [node.name for node in scope if isinstance(node, _Function)]
            raise LookupError(f"{self._file(module)} defines no `{name}`{nearest(name, known)}")
        last = max(bindings, key=lambda node: getattr(node, "lineno", 0))
        for node in tree.body:
            if isinstance(node, ast.Assign) and last in node.targets and _is_data(node.value):
                raise LookupError(f"`{name}` in {self._file(module)} is not a function")
        if last not in tree.body:
            return None
        if isinstance(last, ast.ImportFrom) and (source := self._source(module, last)):
            originals = {alias.asname or alias.name: alias.name for alias in last.names}
            if name in originals and not self._file(f"{source}.{originals[name]}"):
                return self._definition(source, originals[name], seen | {module})
        return last if isinstance(last, _Function) and not last.decorator_list else None

    def _source(self, module: str, node: ast.ImportFrom) -> str | None:
        is_package = str(self._file(module)).endswith("__init__.py")
        package = module if is_package else module.rpartition(".")[0]
        try:
            return resolve_name("." * node.level + (node.module or ""), package)
        except ImportError:
            return None

    def _file(self, module: str) -> str | None:
        stem = module.replace(".", "/")
        return next((f for f in (f"{stem}/__init__.py", f"{stem}.py") if f in self._files), None)

    def _remark(self, module: str, line: int, message: str, is_certain: bool = True) -> None:
        place = f"plugins/{self._folder}/{self._file(module)}:{line}"
        self.remarks.append(Remark(f"{place}: {message}", is_certain))


def _check_signature(
    function: _Function, declared: Collection[str], is_closed: bool
) -> Iterator[str]:
    parameters, name = function.args, function.name
    by_position = [*parameters.posonlyargs, *parameters.args]
    needed = by_position[: len(by_position) - len(parameters.defaults)]
    needed += [
        parameter
        for parameter, default in zip(parameters.kwonlyargs, parameters.kw_defaults, strict=True)
        if default is None
    ]
    keywords = [parameter.arg for parameter in (*parameters.args, *parameters.kwonlyargs)]
    for argument in declared if not parameters.kwarg else ():
        if argument not in keywords:
            hint = nearest(argument, set(keywords) - set(declared)) or "; add it, or **kwargs"
            yield f"{name}() takes no keyword `{argument}`, which the manifest declares{hint}"
    for parameter in needed:
        if parameter in parameters.posonlyargs:
            yield f"{name}() takes `{parameter.arg}` by position alone; a handler gets keywords"
        elif is_closed and parameter.arg not in declared:
            yield f"{name}() needs `{parameter.arg}`, which the manifest does not declare"
    if any(isinstance(node, ast.Yield | ast.YieldFrom) for node in _scope(function)):
        yield f"{name}() is a generator; a handler returns its result"


def _scope(owner: ast.AST) -> Iterator[ast.AST]:
    """The nodes of a module or a function, but not of the functions and classes in it."""
    pending = list(ast.iter_child_nodes(owner))
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, _Function | ast.ClassDef | ast.Lambda):
            pending += ast.iter_child_nodes(node)


def _names_bound(node: ast.AST) -> list[str | None]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        return [alias.asname or alias.name.partition(".")[0] for alias in node.names]
    if isinstance(node, ast.Name):
        return [] if isinstance(node.ctx, ast.Load) else [node.id]
    return [] if isinstance(node, ast.alias) else [getattr(node, "name", None)]


def _is_data(node: ast.expr) -> bool:
    """None is not counted, since it may hold the place of a function that is set later."""
    is_constant = isinstance(node, ast.Constant) and node.value is not None
    return is_constant or isinstance(node, ast.Dict | ast.List)


def _binds_unseen(tree: ast.Module, name: str) -> bool:
    anywhere = list(ast.walk(tree))
    return (
        any(_word(node) in ("globals", "exec", "modules") for node in anywhere)
        or any(_word(node) in ("locals", "vars", "__getattr__") for node in _scope(tree))
        or any(isinstance(node, ast.Global) and name in node.names for node in anywhere)
    )


def _word(node: ast.AST) -> str | None:
    """The name of a variable, an attribute or a definition."""
    return getattr(node, "id", None) or getattr(node, "attr", None) or getattr(node, "name", None)
