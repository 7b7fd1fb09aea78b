"""The templates, and the files that they load."""

from hashlib import sha256
from importlib.resources import files
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined

from .. import __version__
from ..text import keep_ends
from . import formats, visible
from .links import PREFIX

ASSETS = {file.name: file.read_bytes() for file in (files(__package__) / "assets").iterdir()}
ASSETS_VERSION = sha256(b"".join(ASSETS[name] for name in sorted(ASSETS))).hexdigest()[:12]


def url(*parts: object, **query: object) -> str:
    """Within the console. A field that is empty, None or False is left out."""
    path = "".join(f"/{quote(str(part), safe='')}" for part in parts)
    kept = {n: v for n, v in query.items() if v is not None and v is not False and v != ""}
    return f"{PREFIX}{path}?{urlencode(kept, doseq=True)}".removesuffix("?")


def render(template: str, values: dict[str, Any]) -> str:
    return _templates.get_template(f"{template}.html").render(values)


_templates = Environment(
    loader=PackageLoader(str(__package__)),
    autoescape=True,
    finalize=visible.plain,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals |= {
    "url": url,
    "asset": lambda name: url("assets", ASSETS_VERSION, name),
    "version": __version__,
}
_templates.filters |= {
    each.__name__: each
    for each in (
        *(visible.marked, visible.verbatim, keep_ends),
        *(formats.ago, formats.clock, formats.duration, formats.seconds_of),
        *(formats.compact, formats.counted, formats.number, formats.size),
        *(formats.arguments_gist, formats.as_text, formats.gist, formats.summary),
    )
}
for _name in _templates.list_templates():  # now, while this is off the event loop
    _templates.get_template(_name)
