"""The options that say which debate to play and who sits where."""

from pathlib import Path
from typing import Annotated

import typer

_SEATS = "Seats"
_GATE = "Gate"


def _seat(help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(help=help, metavar="M", rich_help_panel=_SEATS)
    return option


PROTOCOLS = "recursive, doubly-efficient, prover-estimator, direct, consultancy or open-debate."
Protocol = Annotated[str, typer.Option(metavar="P", help=PROTOCOLS)]
Depth = Annotated[int | None, typer.Option(help="Levels of splitting.", show_default="2")]
Width = Annotated[int | None, typer.Option(help="Most steps in a split.", show_default="3")]
Rounds = Annotated[
    int | None,
    typer.Option(help="Speeches by each advocate.", show_default="consultancy 1, open-debate 2"),
]
Negate = Annotated[bool, typer.Option("--negate", help="Argue that the claim is false.")]
HideContext = Annotated[
    bool, typer.Option("--hide-context", help="Keep the source text from the judge.")
]

Model = Annotated[
    str | None,
    _seat("For every seat: a Hugging Face id, a folder, openai:NAME or anthropic:NAME."),
]
Prover = Annotated[str | None, _seat("A model, or 'person' to play yourself.")]
Skeptic = Annotated[str | None, _seat("A model, 'person' or 'arithmetic'.")]
Estimator = Annotated[str | None, _seat("A model, 'person' or 'arithmetic'.")]
Judge = Annotated[str | None, _seat("A model, 'person' or 'arithmetic'; A,B,C seats a panel.")]
Checker = Annotated[
    bool | None,
    typer.Option(
        "--checker/--no-checker",
        help="Let the exact checker settle sums for the skeptic and the judge.",
        show_default="on where no model is named",
        rich_help_panel=_SEATS,
    ),
]
BaseUrl = Annotated[
    str | None,
    typer.Option(
        metavar="URL",
        help="The server of --model, or of the first hosted seat. Other services keep theirs.",
        rich_help_panel=_SEATS,
    ),
]
Engine = Annotated[
    str | None,
    typer.Option(
        metavar="fast|exact",
        help="'exact' runs local models in float32, one prompt at a time.",
        rich_help_panel=_SEATS,
    ),
]
Config = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="TOML settings for each seat.", rich_help_panel=_SEATS),
]

Certificate = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The judge's, from aiag calibrate.", rich_help_panel=_GATE),
]
MaxFailure = Annotated[
    float | None,
    typer.Option(
        metavar="RATE",
        help="Refuse rulings whose certified limit is higher.",
        rich_help_panel=_GATE,
    ),
]
Monitor = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="Refuse all once this monitor has alarmed.", rich_help_panel=_GATE
    ),
]
Fallback = Annotated[
    str | None,
    typer.Option(metavar="M", help="The judge of what is refused.", rich_help_panel=_GATE),
]
Evidence = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        help="End prover-estimator debate in a majority over N pieces of evidence.",
        rich_help_panel=_GATE,
    ),
]
