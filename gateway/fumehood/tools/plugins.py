"""Tools from `plugins/NAME/plugin.json`. Their code is read as bytes, and runs in containers."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field, ValidationError

from fumehood_sandbox import Work

from ..egress.hosts import Hosts
from ..parsing import Strict, explain, parse_json
from ..remarks import Remark
from .panels import Panel, PanelEntry
from .tool import Arguments, Tool

if TYPE_CHECKING:
    from .subschema import Subschema

MANIFEST = "plugin.json"

_HANDLER = re.compile(r"python:(?:([A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*):)?([A-Za-z_]\w*)")


class PluginError(Exception):
    """Its message begins with the field at fault."""


class _Parameter(Strict):
    name: str = Field(min_length=1)
    type: Literal["string", "integer", "number", "boolean", "array", "object"]
    required: bool = False
    description: str | None = None
    enum: list[Any] | None = None
    items: dict[str, Any] | None = None
    default: Any = None


class _Sandbox(Strict):
    network_allowlist: Hosts = []


class _ToolEntry(Strict):
    name: Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,63}$")]
    description: str = ""
    parameters: Any = []
    handler: str
    sandbox: _Sandbox = _Sandbox()
    secrets: list[str] = []


class _Parameters(Strict):
    parameters: list[_Parameter]


class _Manifest(Strict):
    name: str = Field(min_length=1)
    version: str
    description: str = ""
    manifest_version: Literal[1] = 1
    enabled: bool = True
    tools: list[_ToolEntry]
    panel: PanelEntry | None = None


@dataclass(frozen=True)
class Plugin:
    version: str
    description: str
    is_enabled: bool
    """By its manifest. The settings can switch it off too."""
    tools: list[Tool]
    panel: Panel | None
    check: Callable[[], Iterator[Remark]]
    """Looks for what would fail its calls. Loading does not, so that fails no other tool's."""


@dataclass(frozen=True)
class _Handler:
    module: str
    function: str
    schema: "Subschema"


def load(folder: str, files: Mapping[str, bytes]) -> Plugin:
    try:
        manifest = _Manifest.model_validate(parse_json(files[MANIFEST]))
    except ValidationError as error:
        raise PluginError(explain(_Manifest, error)) from None
    except ValueError as error:
        raise PluginError(f"it is not JSON in UTF-8: {error}") from None
    tools, handlers = [], []
    for index, entry in enumerate(manifest.tools):
        try:
            tool, handler = _tool(folder, entry, files)
        except PluginError as error:
            raise PluginError(f"tools.{index}.{error}") from None
        tools.append(tool)
        handlers.append(handler)
    try:
        panel = Panel.of(manifest.panel, files) if manifest.panel else None
    except ValueError as error:
        raise PluginError(f"panel: {error}") from None
    check = partial(_check, folder, files, handlers)
    return Plugin(manifest.version, manifest.description, manifest.enabled, tools, panel, check)


def _check(folder: str, files: Mapping[str, bytes], handlers: list[_Handler]) -> Iterator[Remark]:
    from .code_check import Code
    from .schema_check import check_schema

    code = Code(folder, files)
    for index, handler in enumerate(handlers):
        tool, schema = f"plugins/{folder}/{MANIFEST}: tools.{index}", handler.schema
        for place, message in check_schema(schema):
            yield Remark(f"{tool}.parameters{place}: {message}")
        declared = schema.keywords["properties"]
        for message in code.check(handler.module, handler.function, declared, schema.is_closed()):
            yield Remark(f"{tool}.handler: {message}")
    yield from code.remarks


def _tool(folder: str, entry: _ToolEntry, files: Mapping[str, bytes]) -> tuple[Tool, _Handler]:
    from .json_schema import Validator  # slow to import, and most gateways have no plugin

    module, function = _handler(entry.handler, files)
    try:
        validator = Validator(_schema(entry.parameters))
    except ValueError as error:
        raise PluginError(f"parameters: {error}") from None

    declared = list(validator.root.keywords["properties"])

    def work(arguments: Arguments, _: Mapping[str, str]) -> Work:
        left_out = [name for name in declared if name not in arguments]
        # The task's env is withheld: with PYTHONPATH or LD_PRELOAD it would choose the code.
        return Work.plugin(files, module, function, {"given": arguments, "left_out": left_out})

    tool = Tool(
        entry.name,
        entry.description,
        validator.schema,
        validator.parse,
        work,
        plugin=folder,
        hosts=tuple(entry.sandbox.network_allowlist),
        secrets=tuple(entry.secrets),
        accepts=validator.accepts,
    )
    return tool, _Handler(module, function, validator.root)


def _handler(text: str, files: Mapping[str, bytes]) -> tuple[str, str]:
    match = _HANDLER.fullmatch(text)
    if not match:
        raise PluginError("handler: write python:FUNCTION or python:MODULE:FUNCTION")
    module = match[1] or "plugin"
    stem = module.replace(".", "/")
    if f"{stem}.py" not in files and f"{stem}/__init__.py" not in files:
        raise PluginError(f"handler: there is no {stem}.py beside the manifest")
    return module, match[2]


def _schema(parameters: object) -> dict[str, Any]:
    if isinstance(parameters, dict):
        return parameters
    try:
        listed = _Parameters.model_validate({"parameters": parameters}).parameters
    except ValidationError as error:
        raise PluginError(explain(_Parameters, error)) from None
    properties = dict(_properties(listed))
    if len(properties) < len(listed):
        raise PluginError("parameters: two have the same name")
    required = [parameter.name for parameter in listed if parameter.required]
    return {"type": "object", "properties": properties, "required": required}


def _properties(listed: list[_Parameter]) -> Iterator[tuple[str, dict[str, Any]]]:
    for parameter in listed:
        yield parameter.name, parameter.model_dump(exclude={"name", "required"}, exclude_none=True)
