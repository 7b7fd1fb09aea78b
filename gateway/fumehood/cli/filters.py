"""The options that choose records, for each command that takes them."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from .options import reading

Filters = dict[str, Any]

_OPTIONS = {
    "since": ("TIME", "Such as 2h, yesterday, last tuesday or 2027-01-31 14:00, in local time"),
    "until": ("TIME", "A day alone includes that day"),
    "key": ("NAME", "Who acted"),
    "credential": ("ID", "With which credential; see `keys identify`"),
    "session": ("ID", None),
    "task": ("ID", None),
    "event": ("NAME", "Such as call.decided"),
    "tool": ("NAME", None),
    "decision": ("WORD", "allow or deny"),
    "status": ("WORD", "Of a call or a task that finished"),
    "host": ("NAME", None),
    "secret": ("NAME", None),
    "path": ("PATH", "A file that was changed or named, or a folder above it"),
    "label": ("K=V", "A label of the task"),
    "words": ("TEXT", "Words that are all in the arguments or the input"),
}
_TYPES = {"label": list[str] | None}


def with_filters(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command these options, in place of its first parameter, which gets their values."""

    @wraps(command)
    def run(**values: Any) -> None:
        filters = {name: value for name in _OPTIONS if (value := values.pop(name)) is not None}
        for name, value in filters.items():
            if value == "":  # as from a variable that is not set
                raise typer.BadParameter("give a value, or leave it out", param_hint=f"--{name}")
        for name in filters.keys() & {"since", "until"}:
            filters[name] = _local_time(name, filters[name])
        command(filters, **values)

    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[
                _TYPES.get(name, str | None),
                typer.Option(f"--{name}", metavar=metavar, help=help),
            ],
        )
        for name, (metavar, help) in _OPTIONS.items()
    ]
    parameters = [*list(inspect.signature(command).parameters.values())[1:], *added]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _local_time(name: str, text: str) -> str:
    from ..audit.times import parse_time

    with reading(f"--{name}"):
        return parse_time(text, is_end=name == "until", zone=None)
