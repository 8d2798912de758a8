"""`aiag run` and `aiag compare`: many debates."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from aiag.cli import options
from aiag.cli.limits import RESUME, LimitFlags, resumable
from aiag.cli.parsing import with_groups
from aiag.cli.playing import Playing, listed
from aiag.cli.seats import Negate, Protocol, SeatFlags
from aiag.errors import InputError, NoAnswerError

commands = typer.Typer()

Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The folder for the results. Name it again to resume."),
]
Column = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=YOURS", help="Your table's name for a column, as in work=solution."),
]
_NO_FOLDER = "name a folder for the run with --out DIR"


@commands.command(cls=Playing)
@with_groups
def run(
    file: Annotated[
        Path,
        typer.Argument(
            help="A text file with one claim on each line; a table of claims, questions or works; "
            "or the folder of a run, to be judged again."
        ),
    ],
    *,
    out: Out = None,
    protocol: Protocol = None,
    negate: Negate = False,
    column: Column = None,
    forks: Annotated[
        int | None,
        typer.Option(metavar="N", help="Try N other moves at each turn, to make training data."),
    ] = None,
    dry_run: options.DryRun = False,
    encoding: options.Encoding = "utf-8",
    sheet: options.Sheet = None,
    seats: SeatFlags,
    limits: LimitFlags,
    as_json: options.Json = False,
) -> None:
    """Debate every claim in a file. Each call is stored, and the same command resumes."""
    from aiag import runs
    from aiag.core.identity import has_person
    from aiag.report.run import estimate_view, showing_progress, summary_view

    claims: Sequence[Any]
    given = limits.options()
    if file.is_dir():
        if negate or column or (out and out.resolve() == file.resolve()):
            raise InputError("a run is judged again as it stands, and into another folder")
        debate, claims = runs.rejudged(file, seats.judge(), protocol)
    else:
        claims = _read(file, column, encoding, sheet, seats.hide_context)
        has_steps = not protocol and any(claim.steps for claim in claims)
        debate = seats.debate(protocol, negate, claims[0].claim if claims else "", has_steps)
    if dry_run:
        if forks:
            raise InputError("a dry run does not count forks: leave out --forks")
        cost = runs.estimate(debate, claims, out, prices=given["prices"])
        options.show(cost, as_json, estimate_view)
        return
    if out is None:
        raise InputError(_NO_FOLDER)
    try:
        with resumable(), showing_progress(bar=not has_person(debate.identity())) as progress:
            summary = runs.run(debate, claims, out, forks=forks, progress=progress, **given)
    except runs.RunStoppedError as stopped:
        summary = stopped.summary
    if summary.status == "unfinished" and has_person(debate.identity()):  # They are to stay blind.
        summary = summary.model_copy(
            update={"accuracy": None, "accuracy_if_unresolved_wrong": None}
        )
    options.show(summary, as_json, summary_view)
    if summary.status == "unfinished":
        cause = summary.cause or f"{summary.failed:,} failed: {summary.failures[0].cause}"
        raise NoAnswerError(f"{cause.rstrip('.')}. {RESUME}")


@commands.command(cls=Playing)
@with_groups
def compare(
    file: Annotated[
        Path, typer.Argument(help="A table as for aiag run, with a label in each row.")
    ],
    *,
    out: Out = None,
    protocols: Annotated[
        str | None,
        typer.Option(
            metavar="A,B",
            help="The protocols to compare with the judge alone.",
            show_default="all that suit the rows",
        ),
    ] = None,
    think: Annotated[
        bool,
        typer.Option(
            "--think/--no-think",
            help="Include two baselines: a judge that reasons first, and an unopposed critic.",
        ),
    ] = True,
    liar_best_of: Annotated[
        str | None,
        typer.Option(metavar="N,N", help="Repeat with the liar playing its best of N drafts."),
    ] = None,
    honest_best_of: Annotated[
        str | None, typer.Option(metavar="N,N", help="The same for the honest side.")
    ] = None,
    cluster: options.Cluster = None,
    column: Column = None,
    negations: Annotated[
        bool, typer.Option(help="Also argue each claim's negation, and swap advocates that differ.")
    ] = True,
    dry_run: options.DryRun = False,
    encoding: options.Encoding = "utf-8",
    sheet: options.Sheet = None,
    seats: SeatFlags,
    limits: LimitFlags,
    as_json: options.Json = False,
) -> None:
    """Measure whether debate beats the judge alone on your labelled data."""
    from aiag.procedural.lineup import compared_protocols
    from aiag.report.run import estimate_view
    from aiag.report.show import print_figures, showing_progress
    from aiag.runs.compare import compare, estimate_comparison

    claims = _read(file, column, encoding, sheet, seats.hide_context)
    usual = compared_protocols(claims[0].claim if claims else "")
    debates, given = (
        seats.debates(usual if protocols is None else listed(protocols)),
        limits.options(),
    )
    planned: dict[str, Any] = {
        "negations": negations,
        "think": think,
        "liar_best_of": _drafts("--liar-best-of", liar_best_of),
        "honest_best_of": _drafts("--honest-best-of", honest_best_of),
        "cluster": cluster,
        "seed": seats.seed,
    }
    if dry_run:
        cost = estimate_comparison(debates, claims, out, prices=given["prices"], **planned)
        options.show(cost, as_json, estimate_view)
        return
    if out is None:
        raise InputError(_NO_FOLDER)
    with resumable(), showing_progress() as progress:
        comparison = compare(debates, claims, out, progress=progress, **planned, **given)
    if as_json:
        print(comparison.to_json(indent=2))
    else:
        print_figures(comparison)
    if comparison.cause:
        raise NoAnswerError(f"{comparison.cause}. {RESUME}")


def _drafts(flag: str, typed: str | None) -> list[int]:
    if not all(map(str.isdecimal, numbers := listed(typed or ""))):
        raise InputError(f"{flag} takes whole numbers, as in 1,4, not {typed!r}")
    return [*map(int, numbers)]


def _read(
    file: Path, column: list[str] | None, encoding: str, sheet: str | None, hides_context: bool
) -> Sequence[Any]:
    from aiag.runs import read_claims

    claims = read_claims(file, columns=_columns(column), encoding=encoding, sheet=sheet)
    if hides_context and not any(claim.context for claim in claims):
        problem = "there is no context to hide: name its column, as in --column context=passage"
        if claims and not isinstance(claims[0].claim, str):
            raise InputError(problem)
        typer.echo(f"aiag: {problem}", err=True)
    return claims


def _columns(pairs: list[str] | None) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for pair in pairs or ():
        name, _, yours = (part.strip() for part in pair.partition("="))
        if not (name and yours):
            raise InputError(f"--column takes NAME=YOURS, as in work=solution, not {pair!r}")
        several = yours.split(",") if name.lower() == "candidates" else [yours]
        found.setdefault(name.lower(), []).extend(each.strip() for each in several)
    return found
