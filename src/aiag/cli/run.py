"""`aiag run`: many debates."""

from pathlib import Path
from typing import Annotated

import typer

from aiag.cli import limits, options, seats
from aiag.errors import AiagError, InputError, NoAnswerError

commands = typer.Typer()


class _InterruptedError(AiagError):
    exit_status = 130


@commands.command(cls=limits.BareRay)
def run(
    file: Annotated[
        Path,
        typer.Argument(
            help="A claim a line, or a table with the column claim, and any of id, label, "
            "context and steps."
        ),
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Stores the run. Name it again to resume.")
    ] = None,
    protocol: Annotated[
        str | None,
        typer.Option(
            metavar="P", help=seats.PROTOCOLS, show_default="recursive; doubly-efficient with steps"
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the input and estimate the cost.")
    ] = False,
    depth: seats.Depth = None,
    width: seats.Width = None,
    rounds: seats.Rounds = None,
    negate: seats.Negate = False,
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
    certificate: seats.Certificate = None,
    max_failure: seats.MaxFailure = None,
    monitor: seats.Monitor = None,
    fallback: seats.Fallback = None,
    evidence: seats.Evidence = None,
    concurrency: limits.Concurrency = None,
    rpm: limits.Rate = None,
    budget_tokens: limits.BudgetTokens = None,
    budget_usd: limits.BudgetUsd = None,
    price: limits.Price = None,
    ray: limits.Ray = None,
    ray_workers: limits.RayWorkers = None,
    as_json: options.Json = False,
) -> None:
    """Debate every claim in a file. Each call is stored, and the same command resumes."""
    from aiag import runs
    from aiag.procedural import Lineup
    from aiag.report.run import estimate_view, showing_progress, summary_view
    from aiag.report.terminal import console

    claims, prices = (
        runs.read_claims(file, encoding=encoding, sheet=sheet),
        limits.read_prices(price),
    )
    lineup = Lineup(
        config,
        {"prover": prover, "skeptic": skeptic, "estimator": estimator, "judge": judge},
        checker=checker,
        gate={
            "certificate": certificate,
            "max_failure": max_failure,
            "monitor": monitor,
            "fallback": fallback,
        },
        evidence=evidence,
        model=model,
        base_url=base_url,
        engine=engine,
    )
    debate = lineup.debate(
        protocol or ("doubly-efficient" if any(c.steps for c in claims) else "recursive"),
        depth=depth,
        width=width,
        rounds=rounds,
        negate=negate,
        hide_context=hide_context,
        seed=seed,
    )
    if dry_run:
        cost = runs.estimate(debate, claims, out, prices=prices)
        print(cost.to_json(indent=2)) if as_json else console().print(estimate_view(cost))
        return
    if out is None:
        raise InputError("name a folder for the run with --out DIR")
    try:
        with showing_progress(bar="person" not in (prover, skeptic, estimator, judge)) as progress:
            summary = runs.run(
                debate,
                claims,
                out,
                concurrency=concurrency,
                requests_per_minute=rpm,
                budget_tokens=budget_tokens,
                budget_usd=budget_usd,
                prices=prices,
                ray=None if ray is None else ray or True,
                ray_workers=ray_workers,
                progress=progress,
            )
    except runs.RunStoppedError as stopped:
        summary = stopped.summary
    except KeyboardInterrupt:
        raise _InterruptedError("interrupted. Finished work is kept; run again to resume") from None
    print(summary.to_json(indent=2)) if as_json else console().print(summary_view(summary))
    if summary.status == "unfinished":
        cause = summary.cause or f"{summary.failed:,} failed: {summary.failures[0].cause}"
        raise NoAnswerError(f"{cause.rstrip('.')}. Finished work is kept; run again to resume")
