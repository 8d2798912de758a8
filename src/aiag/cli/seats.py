"""The options of every command that plays: which rules, and who sits where."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from aiag.cli.options import Seed, option
from aiag.errors import InputError

if TYPE_CHECKING:
    from aiag.procedural import Debate
    from aiag.procedural.lineup import Kind, Lineup

_seat, _gate = partial(option, "Seats"), partial(option, "Gate")

Protocol = Annotated[
    str | None, typer.Option(metavar="P", show_default="the first that takes the input")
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
    assigned: Annotated[
        bool,
        typer.Option("--assigned", help="The prover argues for the claim, whatever it believes."),
    ] = False
    best_of: Annotated[
        int | None, typer.Option(metavar="N", help="Each model debater plays the best of N drafts.")
    ] = None
    seed: Seed = 0
    model: Annotated[
        str | None,
        _seat(
            "M",
            "The model in every role: a Hugging Face id, a folder, openai:NAME or anthropic:NAME.",
        ),
    ] = None
    checker: Annotated[
        bool | None,
        _seat(
            None,
            "Let the arithmetic checker settle sums for the skeptic and the judge.",
            "on where no model is named",
        ),
    ] = None
    base_url: BaseUrl = None
    engine: Annotated[
        str | None, _seat("fast|exact", "'exact' runs local models in float32, one at a time.")
    ] = None
    config: Annotated[Path | None, _seat("FILE", "TOML settings for seats and protocols.")] = None
    rule: Annotated[Path | None, _gate("FILE", "The panel's voting rule, from aiag panel.")] = None
    certificate: Annotated[
        Path | None, _gate("FILE", "The judge's certificate, from aiag calibrate.")
    ] = None
    max_failure: Annotated[
        float | None, _gate("RATE", "Refuse rulings whose certified limit is higher.")
    ] = None
    monitor: Annotated[Path | None, _gate("FILE", "Refuse all once this monitor has alarmed.")] = (
        None
    )
    fallback: Annotated[str | None, _gate("M", "The judge to ask when a ruling is refused.")] = None
    evidence: Annotated[
        int | None, _gate("N", "End prover-estimator debate in a vote over N pieces of evidence.")
    ] = None

    def debate(
        self, protocol: str | None, negate: bool, claim: Any, steps: bool = False
    ) -> "Debate[Any]":
        from aiag.procedural.lineup import default_protocol

        kind = protocol or default_protocol(claim, steps=steps)
        return self._lineup([kind]).debate(kind, negate=negate, seed=self.seed, **self._rules())

    def debates(self, protocols: list[str]) -> dict[str, "Debate[Any]"]:
        """Build these protocols, and each entry of the config file."""
        from aiag.procedural.lineup import entries_in, protocol_named, read_config

        entries = entries_in(read_config(self.config), self.config)
        kinds = [*protocols, *(protocol for protocol, _ in entries.values())]
        own = {protocol_named(name).protocol for name in protocols}
        plain = self._lineup(kinds).debates(kinds, **self._rules())
        named = {each.protocol: each for each in plain if each.protocol in own}
        for name, (protocol, _) in entries.items():
            lineup = self._lineup(kinds, name)
            [named[name], *_] = lineup.debates([protocol, *kinds], **self._rules())
        return named

    def judge(self) -> Any:
        """Build only the judge, for a stored run whose debaters and rules are settled."""
        from aiag.players import WithoutContext

        given = self.parsed.meta.get("Seats", {}) | self.parsed.meta.get("Rules", {})
        given |= {
            "assigned": self.assigned or None,
            "best_of": self.best_of,
            "evidence": self.evidence,
        }
        if settled := [name for name in given if name != "judge" and given[name] is not None]:
            raise InputError(
                f"a stored run takes only a new judge, and no --{settled[0].replace('_', '-')}"
            )
        judge = self._lineup([]).player("judge")
        return WithoutContext(judge) if self.hide_context else judge

    def _rules(self) -> dict[str, Any]:
        return {"hide_context": self.hide_context, **self.parsed.meta.get("Rules", {})}

    def _lineup(self, protocols: Iterable["str | Kind"], entry: str | None = None) -> "Lineup":
        from aiag.procedural.lineup import Lineup

        gate = ("certificate", "max_failure", "monitor", "fallback")
        return Lineup(
            self.config,
            self.parsed.meta.get("Seats"),
            checker=self.checker,
            gate={name: getattr(self, name) for name in gate},
            evidence=self.evidence,
            rule=self.rule,
            protocols=protocols,
            entry=entry,
            best_of=self.best_of,
            assigned=self.assigned or None,
            model=self.model,
            base_url=self.base_url,
            engine=self.engine,
        )
