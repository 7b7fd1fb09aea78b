"""`fumehood.toml`, with the environment's overrides on top."""

import json
import os
import tomllib
from collections.abc import Mapping, MutableMapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from fumehood_secrets import replace_file

from ..errors import GatewayError
from ..parsing import explain, field_names
from ..text import SAVE_AS_UTF8, nearest
from .model import Settings

_PREFIX = "FUMEHOOD_"
_NEW_FILE = "# `fumehood config get` lists every setting.\nversion = 1\n"


@dataclass(frozen=True)
class Edit:
    text: str
    settings: Settings


class SettingsFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        if not path.exists():
            replace_file(path, _NEW_FILE.encode())
        self.current = self._resolve(self._parse(self._read()))

    def edit(self, name: str, value: str | None) -> Edit:
        """The file as it would be with one setting changed, or unset. Nothing is written yet."""
        return self.edit_all({name: value})

    def edit_all(self, changes: Mapping[str, str | None]) -> Edit:
        import tomlkit  # keeps comments, and is slow to import

        values = self._parse(text := self._read())
        document = tomlkit.parse(text)
        for name, value in changes.items():
            if (variable := _variable(name)) in os.environ:
                raise _invalid(f"{name} is overridden by {variable}; unset that, and restart")
            _put(values, name, None if value is None else _from_text(name, value))
            checked = lookup(_validate(values, ""), name)
            _put(document, name, None if value is None else checked)
        return Edit(tomlkit.dumps(document), self._resolve(values))

    def apply(self, edit: Edit) -> None:
        replace_file(self._path, edit.text.encode())
        self.current = edit.settings

    def _read(self) -> str:
        try:  # UTF-16 with no mark would pass for UTF-8, but for its NULs
            return self._path.read_bytes().replace(b"\0", b"\xff").decode("utf-8-sig")
        except UnicodeDecodeError:
            raise _invalid(f"{self._path} is not UTF-8 text; {SAVE_AS_UTF8}") from None

    def _parse(self, text: str) -> dict[str, Any]:
        try:
            values = tomllib.loads(text)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise _invalid(f"{self._path} is not valid TOML: {error}") from None
        _validate(values, f"{self._path}: ")
        return values

    def _resolve(self, values: dict[str, Any]) -> Settings:
        for variable, text in os.environ.items():
            if variable.startswith(_PREFIX) and "__" in variable:
                name = variable.removeprefix(_PREFIX).lower().replace("__", ".")
                try:
                    _put(values, name, _from_text(name, text))
                    _validate(values, "")
                except GatewayError as error:
                    raise _invalid(f"{variable}: {error}") from None
        return _validate(values, "")


def lookup(settings: Settings, name: str) -> Any:
    value: Any = settings.model_dump(mode="json")
    for part in name.split(".", 2):
        value = value.get(part) if isinstance(value, dict) else None
    return value


def _from_text(name: str, text: str) -> Any:
    """A list may be given with commas. The model's validation reads numbers."""
    default = lookup(Settings(), name)
    if isinstance(default, list | dict) and text.lstrip().startswith(("[", "{")):
        try:
            return json.loads(text)
        except ValueError as error:
            raise _invalid(f"{name}: the value is not valid JSON: {error}") from None
    if isinstance(default, list):
        return [item.strip() for item in text.split(",") if item.strip()]
    return text


def _put(table: MutableMapping[str, Any], name: str, value: Any) -> None:
    *sections, last = name.split(".", 2)
    known = [setting for setting in field_names(Settings) if "." in setting]
    is_entry = len(sections) == 2 and isinstance(lookup(Settings(), ".".join(sections)), dict)
    if name not in known and not is_entry:
        raise _invalid(f"{name} is not a setting{nearest(name, known)}")
    for section in sections:
        table.setdefault(section, {})
        table = table[section]
    if value is None:
        table.pop(last, None)
    else:
        table[last] = value


def _validate(values: dict[str, Any], place: str) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        raise _invalid(place + explain(Settings, error)) from None


def _variable(name: str) -> str:
    return _PREFIX + name.upper().replace(".", "__")


def _invalid(message: str) -> GatewayError:
    return GatewayError("invalid_request", message)
