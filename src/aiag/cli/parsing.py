"""What all commands share: groups of options that are defined once, and their help."""

import dataclasses
import inspect
from collections.abc import Callable
from functools import wraps
from itertools import groupby
from operator import attrgetter
from typing import Any

from typer.core import TyperCommand, TyperGroup


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Each field of a dataclass among the parameters becomes an option of the command."""
    given = inspect.signature(command).parameters
    groups = {
        name: inspect.signature(each.annotation).parameters
        for name, each in given.items()
        if isinstance(each.annotation, type) and dataclasses.is_dataclass(each.annotation)
    }

    @wraps(command)
    def grouped(**options: Any) -> None:
        for name, fields in groups.items():
            options[name] = given[name].annotation(**{key: options.pop(key) for key in fields})
        command(**options)

    parameters = [
        each.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name in given
        for each in groups.get(name, {name: given[name]}).values()
    ]
    return with_parameters(grouped, parameters)


def with_parameters(
    function: Callable[..., None], parameters: list[inspect.Parameter]
) -> Callable[..., None]:
    function.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    function.__annotations__ = {each.name: each.annotation for each in parameters}
    return function


def _plain_flags(parameters: list[Any]) -> list[Any]:
    """Typer would show a type beside a flag, which takes no value."""
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    return parameters


class Commands(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _plain_flags(super().get_params(ctx))

    def format_help(self, ctx: Any, formatter: Any) -> None:
        """List the commands as plain text: importing rich would double the time that it takes."""
        self.format_usage(ctx, formatter)
        self.format_help_text(ctx, formatter)
        self.format_options(ctx, formatter)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        commands: list[Any] = [*self.commands.values()]
        for title, group in groupby(commands, attrgetter("rich_help_panel")):
            with formatter.section(title):
                formatter.write_dl([(each.name, each.help.partition("\n\n")[0]) for each in group])


class Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _plain_flags(super().get_params(ctx))

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Typer has no option whose value may be left out, so a bare --ray becomes --ray=."""

        def is_address(word: str) -> bool:
            return word in ("auto", "local") or "://" in word or word.rpartition(":")[2].isdigit()

        pairs = zip(args, [*args[1:], ""], strict=False)
        words = ["--ray=" if w == "--ray" and not is_address(after) else w for w, after in pairs]
        return super().parse_args(ctx, words)
