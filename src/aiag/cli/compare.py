"""`aiag compare`: several protocols on one labelled file."""

from pathlib import Path
from typing import Annotated

import typer

from aiag.cli import limits, options, seats
from aiag.errors import NoAnswerError

commands = typer.Typer()

_PROTOCOLS = "consultancy,open-debate,recursive,doubly-efficient,prover-estimator"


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
    encoding: Annotated[str, typer.Option(help="Of a text file.")] = "utf-8",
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
    concurrency: limits.Concurrency = None,
    rpm: limits.Rate = None,
    budget_tokens: limits.BudgetTokens = None,
    budget_usd: limits.BudgetUsd = None,
    price: limits.Price = None,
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
            requests_per_minute=rpm,
            budget_tokens=budget_tokens,
            budget_usd=budget_usd,
            prices=limits.read_prices(price),
            progress=progress,
        )
    if as_json:
        print(comparison.to_json(indent=2))
    else:
        print_figures(comparison)
    if comparison.cause:
        raise NoAnswerError(f"{comparison.cause}. Finished work is kept: run it again to resume")
