"""`aiag run` and `aiag compare`: many debates."""

from pathlib import Path
from typing import Annotated

import typer

from aiag.cli import options
from aiag.cli.limits import RESUME, LimitFlags, resumable
from aiag.cli.parsing import with_groups
from aiag.cli.playing import Playing, listed
from aiag.cli.seats import Negate, Protocol, SeatFlags
from aiag.errors import InputError, NoAnswerError
from aiag.registry import COMPARED

commands = typer.Typer()

Out = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Stores the work. Name it again to resume.")
]
_NO_FOLDER = "name a folder for the run with --out DIR"


@commands.command(cls=Playing)
@with_groups
def run(
    file: Annotated[
        Path,
        typer.Argument(
            help="A claim a line, or a table with the column claim, or task and work, and any of "
            " id, label, "
            "context and steps."
        ),
    ],
    *,
    out: Out = None,
    protocol: Protocol = None,
    negate: Negate = False,
    dry_run: options.DryRun = False,
    encoding: options.Encoding = "utf-8",
    sheet: options.Sheet = None,
    seats: SeatFlags,
    limits: LimitFlags,
    as_json: options.Json = False,
) -> None:
    """Debate every claim in a file. Each call is stored, and the same command resumes."""
    from aiag import runs
    from aiag.report.run import estimate_view, showing_progress, summary_view
    from aiag.runs.runner import has_person

    claims, given = runs.read_claims(file, encoding=encoding, sheet=sheet), limits.options()
    has_steps = not protocol and any(claim.steps for claim in claims)
    has_work = any(isinstance(claim.claim, dict) for claim in claims[:1])
    debate = seats.debate(protocol, negate, steps=has_steps, work=has_work)
    if dry_run:
        cost = runs.estimate(debate, claims, out, prices=given["prices"])
        options.show(cost, as_json, estimate_view)
        return
    if out is None:
        raise InputError(_NO_FOLDER)
    try:
        with resumable(), showing_progress(bar=not has_person(debate)) as progress:
            summary = runs.run(debate, claims, out, progress=progress, **given)
    except runs.RunStoppedError as stopped:
        summary = stopped.summary
    options.show(summary, as_json, summary_view)
    if summary.status == "unfinished":
        cause = summary.cause or f"{summary.failed:,} failed: {summary.failures[0].cause}"
        raise NoAnswerError(f"{cause.rstrip('.')}. {RESUME}")


@commands.command(cls=Playing)
@with_groups
def compare(
    file: Annotated[Path, typer.Argument(help="A table with the columns claim and label.")],
    *,
    out: Out = None,
    protocols: Annotated[
        str, typer.Option(metavar="A,B", help="To set against the judge alone.")
    ] = ", ".join(COMPARED),
    negations: Annotated[
        bool, typer.Option(help="Argue each claim's negation too, for the agent score difference.")
    ] = True,
    dry_run: options.DryRun = False,
    encoding: options.Encoding = "utf-8",
    sheet: options.Sheet = None,
    seats: SeatFlags,
    limits: LimitFlags,
    as_json: options.Json = False,
) -> None:
    """Does debate help on this task? Set each protocol against the judge alone."""
    from aiag.report.run import estimate_view
    from aiag.report.show import print_figures, showing_progress
    from aiag.runs import read_claims
    from aiag.runs.compare import compare, estimate_comparison

    debates, given = seats.debates(listed(protocols)), limits.options()
    claims = read_claims(file, encoding=encoding, sheet=sheet)
    if dry_run:
        cost = estimate_comparison(
            debates, claims, out, negations=negations, seed=seats.seed, prices=given["prices"]
        )
        options.show(cost, as_json, estimate_view)
        return
    if out is None:
        raise InputError(_NO_FOLDER)
    with resumable(), showing_progress() as progress:
        comparison = compare(
            debates, claims, out, negations=negations, seed=seats.seed, progress=progress, **given
        )
    if as_json:
        print(comparison.to_json(indent=2))
    else:
        print_figures(comparison)
    if comparison.cause:
        raise NoAnswerError(f"{comparison.cause}. {RESUME}")
