"""Flags that come from the protocols: one for each seat, and one for each option."""

from collections.abc import Iterator
from inspect import Parameter
from itertools import pairwise, takewhile
from typing import TYPE_CHECKING, Annotated, Any

import typer

from aiag.cli.parsing import Command, with_parameters
from aiag.errors import InputError
from aiag.registry import PROTOCOLS
from aiag.texts import text_or_file

if TYPE_CHECKING:
    from aiag.procedural import Option
    from aiag.procedural.lineup import Kind

_PROSE = "TEXT|FILE"
_METAVARS = {int: "N", float: "X"}


class Playing(Command):
    """A command with the flags of aiag's protocols, and of any other that its arguments name."""

    def kinds(self, args: list[str]) -> list["Kind"]:
        from aiag.procedural.lineup import own_protocols, protocol_named

        return [*dict.fromkeys([*own_protocols(), *map(protocol_named, _protocols_in(args))])]

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        from aiag.procedural.lineup import own_protocols

        kinds = self.kinds(args)
        own = {name: each for each in self.params for name in each.opts}
        flags = _as_options([*_seat_flags(kinds), *_rule_flags(kinds)])
        if clash := [name for flag in flags for name in flag.opts if name in {*own, "--help"}]:
            raise InputError(f"{clash[0]} is one of aiag's own flags: rename that role or option")
        if "--protocol" in own and ("--help" in args or ctx.resilient_parsing):
            installed = [name for name in PROTOCOLS.targets if name not in PROTOCOLS.built_in]
            names = [*(kind.protocol for kind in own_protocols()), *installed]
            own["--protocol"].help = f"{', '.join(names)}, or FILE.py:NAME."  # type: ignore[attr-defined]
        self.params += flags
        return super().parse_args(ctx, args)


class Checking(Playing):
    """Has only the flags that bear on a critique."""

    def kinds(self, args: list[str]) -> list["Kind"]:
        for each in self.params:
            each.hidden = each.name in ("assigned", "evidence")  # type: ignore[attr-defined]
        return [PROTOCOLS.load("critique")]


def listed(names: str) -> list[str]:
    """Split at commas, and at spaces too, unless they may be part of a file's name."""
    parts = names.split(",") if ".py:" in names else names.replace(",", " ").split()
    return [part.strip() for part in parts if part.strip()]


def _protocols_in(args: list[str]) -> Iterator[str]:
    words = (
        part for word in takewhile("--".__ne__, args) for part in word.split("=", word[:2] == "--")
    )
    for flag, value in pairwise(words):
        if flag in ("--protocol", "--protocols") and value and not value.startswith("--"):
            yield from listed(value) if flag == "--protocols" else [value]


def _seat_flags(kinds: list["Kind"]) -> Iterator[Any]:
    roles = dict.fromkeys(role for kind in kinds for role in kind.roles if role != "judge")
    for role in roles:
        several = " Or several, with commas between." * any(k.several == role for k in kinds)
        yield _flag(
            "Seats", role, str, "M", f"A model, person, arithmetic or FILE.py:NAME.{several}"
        )
    yield _flag("Seats", "judge", str, "M", "A player, or several with commas between for a panel.")


def _rule_flags(kinds: list["Kind"]) -> Iterator[Any]:
    owners: dict[str, dict[str, Option[Any]]] = {}
    for kind in kinds:
        for name, option in kind.declared.items():
            owners.setdefault(name, {})[kind.protocol] = option
    for name, options in owners.items():
        *_, last = options.values()
        defaults = ", ".join(
            protocol
            if callable(each.default) or each.default == "" or each.default is False
            else f"{protocol} ({_defaults(each)})"
            for protocol, each in options.items()
        )
        metavar = _PROSE if last.is_prose else _METAVARS.get(last.kind, "TEXT")
        if last.help:
            yield _flag("Rules", name, last.kind, metavar, f"{last.help} In {defaults}.")


def _defaults(option: "Option[Any]") -> str:
    others = (f"{value} on a {kind}" for kind, value in option.defaults.items())
    return "; ".join([str(option.default), *others])


def _flag(panel: str, name: str, kind: type, metavar: str, help: str) -> Any:
    """Return a parameter's annotation. Its value goes to the context's `meta`, under `panel`."""

    def keep(context: typer.Context, value: Any) -> None:
        given = text_or_file(value) if value and metavar == _PROSE else value
        if isinstance(given, float) and given.is_integer():  # Another protocol may want an int.
            given = int(given)
        context.meta.setdefault(panel, {})[name] = given

    flag = name.replace("_", "-").replace(" ", "-")
    option = typer.Option(
        f"--{flag}/--no-{flag}" if kind is bool else f"--{flag}",
        metavar=metavar,
        help=help,
        show_default=False,
        rich_help_panel=panel,
        callback=keep,
        expose_value=False,
    )
    return Annotated[kind | None, option]


def _as_options(annotations: list[Any]) -> list[Any]:
    """Build click options through a function, which is the only way that typer has."""
    parameters = [
        Parameter(f"flag_{number}", Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for number, annotation in enumerate(annotations)
    ]
    app = typer.Typer(add_completion=False)
    app.command()(with_parameters(lambda: None, parameters))
    return list(typer.main.get_command(app).params)
