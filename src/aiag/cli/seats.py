"""The options of every command that plays: which rules, and who sits where."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from inspect import Parameter
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from aiag.cli.options import Seed, option
from aiag.cli.parsing import Command, with_parameters
from aiag.errors import InputError
from aiag.registry import PROTOCOLS
from aiag.texts import text_or_file

if TYPE_CHECKING:
    from aiag.procedural import Debate, Lineup
    from aiag.procedural.lineup import Kind

_seat, _gate = partial(option, "Seats"), partial(option, "Gate")

Protocol = Annotated[
    str | None,
    typer.Option(
        metavar="P",
        help=f"{', '.join(PROTOCOLS.built_in)}, an installed one, or FILE.py:NAME.",
        show_default="the first that takes the input",
    ),
]
Negate = Annotated[bool, typer.Option("--negate", help="Argue that the claim is false.")]
BaseUrl = Annotated[
    str | None,
    _seat("URL", "The server of --model, or of the first hosted seat. Other services keep theirs."),
]


@dataclass
class SeatFlags:
    parsed: typer.Context
    hide_context: Annotated[
        bool, typer.Option("--hide-context", help="Keep the source text from the judge.")
    ] = False
    seed: Seed = 0
    model: Annotated[
        str | None,
        _seat("M", "For every seat: a Hugging Face id, a folder, openai:NAME or anthropic:NAME."),
    ] = None
    checker: Annotated[
        bool | None,
        _seat(
            None,
            "Let the exact checker settle sums for the skeptic and the judge.",
            "on where no model is named",
        ),
    ] = None
    base_url: BaseUrl = None
    engine: Annotated[
        str | None, _seat("fast|exact", "'exact' runs local models in float32, one at a time.")
    ] = None
    config: Annotated[Path | None, _seat("FILE", "TOML settings for seats and protocols.")] = None
    rule: Annotated[Path | None, _gate("FILE", "The panel votes by this, from aiag panel.")] = None
    certificate: Annotated[Path | None, _gate("FILE", "The judge's, from aiag calibrate.")] = None
    max_failure: Annotated[
        float | None, _gate("RATE", "Refuse rulings whose certified limit is higher.")
    ] = None
    monitor: Annotated[Path | None, _gate("FILE", "Refuse all once this monitor has alarmed.")] = (
        None
    )
    fallback: Annotated[str | None, _gate("M", "The judge of what is refused.")] = None
    evidence: Annotated[
        int | None, _gate("N", "End a betting debate in a majority over N pieces of evidence.")
    ] = None

    def debate(self, protocol: str | None, negate: bool, **given: bool) -> "Debate[Any]":
        from aiag.procedural.lineup import default_protocol

        kind = protocol or default_protocol(**given)
        return self._lineup([kind]).debate(kind, negate=negate, seed=self.seed, **self._rules())

    def debates(self, protocols: list[str]) -> list["Debate[Any]"]:
        return self._lineup(protocols).debates(protocols, **self._rules())

    def _rules(self) -> dict[str, Any]:
        return {"hide_context": self.hide_context, **self.parsed.meta.get("Rules", {})}

    def _lineup(self, protocols: Iterable["str | Kind"]) -> "Lineup":
        from aiag.procedural import Lineup

        gate = ("certificate", "max_failure", "monitor", "fallback")
        return Lineup(
            self.config,
            self.parsed.meta.get("Seats"),
            checker=self.checker,
            gate={name: getattr(self, name) for name in gate},
            evidence=self.evidence,
            rule=self.rule,
            protocols=protocols,
            model=self.model,
            base_url=self.base_url,
            engine=self.engine,
        )


class Playing(Command):
    """Adds a flag for each seat and each option of aiag's protocols, and of any that is named."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        from aiag.procedural.lineup import protocol_named, text_protocols

        words = [
            part for word in args for part in (word.split("=", 1) if word[:2] == "--" else [word])
        ]
        named = [
            name
            for flag, value in pairwise(words[: words.index("--")] if "--" in words else words)
            if flag in ("--protocol", "--protocols")
            for name in (listed(value) if flag == "--protocols" else [value])
        ]
        flags = _flags([*dict.fromkeys([*text_protocols(), *map(protocol_named, named)])])
        taken = {name for each in self.params for name in each.opts} | {"--help"}
        if clash := [name for flag in flags for name in flag.opts if name in taken]:
            raise InputError(f"{clash[0]} is one of aiag's own flags: rename that role or option")
        self.params += flags
        return super().parse_args(ctx, args)


def listed(names: str) -> list[str]:
    """Split at commas, and at spaces too, unless they may be part of a file's name."""
    parts = names.split(",") if ".py:" in names else names.replace(",", " ").split()
    return [part.strip() for part in parts if part.strip()]


def _flags(kinds: list["Kind"]) -> list[Any]:
    """Their values go to the context's `meta`, under the name of their panel."""
    from aiag.procedural import Option

    parameters: list[Parameter] = []

    def add(panel: str, name: str, kind: type, metavar: str, help: str, default: Any) -> None:
        def keep(context: typer.Context, value: Any) -> None:
            context.meta.setdefault(panel, {})[name] = (
                text_or_file(value) if value and metavar == _PROSE else value
            )

        flag = "--" + re.sub(r"[_ ]", "-", name)
        info = typer.Option(
            f"{flag}/--no{flag[1:]}" if kind is bool else flag,
            metavar=metavar,
            help=help,
            show_default=default,
            rich_help_panel=panel,
            callback=keep,
            expose_value=False,
        )
        annotation = Annotated[kind | None, info]  # type: ignore[valid-type]
        key = f"flag_{len(parameters)}"
        parameters.append(
            Parameter(key, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        )

    for role in dict.fromkeys(role for kind in kinds for role in kind.roles):
        panel = " A,B,C seats a panel." if role == "judge" else ""
        add("Seats", role, str, "M", f"A model, person, arithmetic or FILE.py:NAME.{panel}", False)
    options: dict[str, dict[str, Option[Any]]] = {}
    for kind in kinds:
        for name, each in kind.declared.items():
            options.setdefault(name, {})[kind.protocol] = each
    for name, owners in options.items():
        last = [*owners.values()][-1]
        defaults = ", ".join(
            f"{p} {o.default}" for p, o in owners.items() if not callable(o.default)
        )
        if last.help:
            add(
                "Rules",
                name,
                last.kind,
                _PROSE if last.is_prose else _METAVARS.get(last.kind, "TEXT"),
                last.help,
                defaults or False,
            )
    app = typer.Typer(add_completion=False)
    app.command()(with_parameters(lambda: None, parameters))
    return list(typer.main.get_command(app).params)


_PROSE = "TEXT|FILE"
_METAVARS = {int: "N", float: "X"}
