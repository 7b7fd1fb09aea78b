"""A plugin's page in the console."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from ..identity import Role
from ..parsing import Strict

FOLDER = "panel/"
PAGE = "index.html"


class PanelEntry(Strict):
    title: Annotated[str, Field(min_length=1, max_length=40)]
    roles: Annotated[list[Role], Field(min_length=1)] = ["auditor"]


@dataclass(frozen=True)
class Panel:
    title: str
    roles: frozenset[Role]
    files: Mapping[str, bytes] = field(repr=False)
    """Those in its folder. No browser gets the rest of the plugin."""

    @classmethod
    def of(cls, entry: PanelEntry, files: Mapping[str, bytes]) -> "Panel":
        own = {n.removeprefix(FOLDER): data for n, data in files.items() if n.startswith(FOLDER)}
        if PAGE not in own:
            raise ValueError(f"there is no {FOLDER}{PAGE} beside the manifest")
        return cls(entry.title, frozenset(entry.roles), own)
