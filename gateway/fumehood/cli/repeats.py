"""Commands that refuse two values for an option that takes one. Typer would keep the last."""

from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _refuse_repeats(self, ctx, args)
        return super().parse_args(ctx, args)


class Group(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _refuse_repeats(self, ctx, args)
        return super().parse_args(ctx, args)


class App(typer.Typer):
    def command(self, name: str | None = None, **settings: Any) -> Any:
        return super().command(name, cls=Command, **settings)


def _refuse_repeats(command: Command | Group, context: Any, words: list[str]) -> None:
    """Parses the words once more, with a parser that keeps every value."""
    parser = command.make_parser(context)
    options = [each for each in command.params if isinstance(each, TyperOption)]
    options = [option for option in options if not (option.multiple or option.is_flag)]
    for option in options:
        parser.add_option(option, option.opts, option.name, action="append")
    given, _, _ = parser.parse_args(list(words))
    for option in options:
        # A group and its command share `meta`, and `--data-dir` can be given to both.
        values = context.meta.setdefault(f"values of {option.name}", set())
        values.update(given.get(option.name or "", ()))
        if len(values) > 1:
            raise typer.BadParameter("it takes one value, and was given several", context, option)
