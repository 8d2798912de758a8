"""`aiag compare`: several protocols on one labelled file."""

from pathlib import Path
from typing import Annotated

import typer

from aiag.cli import options, seats
from aiag.errors import InputError, NoAnswerError

commands = typer.Typer()

_PROTOCOLS = "consultancy,open-debate,recursive,doubly-efficient,prover-estimator"
_LIMITS = "Limits"


def _limit(help: str, metavar: str = "N") -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        help=help, metavar=metavar, rich_help_panel=_LIMITS
    )
    return option


@commands.command()
def compare(
    file: Annotated[Path, typer.Argument(help="A table with the columns claim and label.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Its folder. The same one resumes.")],
    protocols: Annotated[
        str,
        typer.Option(
            metavar="A,B", help="To set against the judge alone.", show_default="all five"
        ),
    ] = _PROTOCOLS,
    negations: Annotated[
        bool, typer.Option(help="Argue each claim's negation too, for the agent score difference.")
    ] = True,
    depth: seats.Depth = None,
    width: seats.Width = None,
    rounds: seats.Rounds = None,
    hide_context: seats.HideContext = False,
    seed: options.Seed = 0,
    encoding: Annotated[str, typer.Option(help="Of the file.")] = "utf-8",
    sheet: Annotated[str | None, typer.Option(help="Of a workbook.")] = None,
    model: seats.Model = None,
    prover: seats.Prover = None,
    skeptic: seats.Skeptic = None,
    estimator: seats.Estimator = None,
    judge: seats.Judge = None,
    checker: seats.Checker = None,
    base_url: seats.BaseUrl = None,
    engine: seats.Engine = None,
    config: seats.Config = None,
    concurrency: Annotated[int | None, _limit("The most calls in flight.")] = None,
    requests_per_minute: Annotated[float | None, _limit("The most calls a minute.")] = None,
    budget_tokens: Annotated[int | None, _limit("Stop after so many tokens.")] = None,
    budget_usd: Annotated[float | None, _limit("Stop after so many dollars.")] = None,
    price: Annotated[
        list[str] | None, _limit("Dollars per million tokens.", "[MODEL=]IN,OUT")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Does debate help on this task? Set each protocol against the judge alone."""
    from aiag.procedural import Lineup
    from aiag.report.show import print_figures, showing_progress
    from aiag.runs import read_claims
    from aiag.runs.compare import compare

    named = {"prover": prover, "skeptic": skeptic, "estimator": estimator, "judge": judge}
    lineup = Lineup(config, named, checker=checker, model=model, base_url=base_url, engine=engine)
    debates = lineup.debates(
        protocols.replace(",", " ").split(),
        hide_context=hide_context,
        depth=depth,
        width=width,
        rounds=rounds,
    )
    with showing_progress() as progress:
        comparison = compare(
            debates,
            read_claims(file, encoding=encoding, sheet=sheet),
            out,
            negations=negations,
            seed=seed,
            concurrency=concurrency,
            requests_per_minute=requests_per_minute,
            budget_tokens=budget_tokens,
            budget_usd=budget_usd,
            prices=dict(map(_price, price or ())),
            progress=progress,
        )
    if as_json:
        print(comparison.to_json(indent=2))
    else:
        print_figures(comparison)
    if comparison.cause:
        raise NoAnswerError(f"{comparison.cause} (finished work is kept in {out})")


def _price(text: str) -> tuple[str, tuple[float, float]]:
    model, _, amounts = text.rpartition("=")
    try:
        read, written = map(float, amounts.split(","))
    except ValueError:
        raise InputError(f"--price takes [MODEL=]IN,OUT, such as 0.15,0.6, not {text!r}") from None
    return model or "*", (read, written)
