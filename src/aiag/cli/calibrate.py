"""`aiag leaves` and `aiag calibrate`: from a run to a certificate."""

import json
import signal
import sys
from collections.abc import Iterator
from contextlib import closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from aiag.cli import options, seats
from aiag.cli.export import print_data, print_json
from aiag.errors import InputError

if TYPE_CHECKING:
    from aiag.core.result import Result

commands = typer.Typer()

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a run.")]
Evidence = Annotated[
    bool, typer.Option("--evidence", help="Use the votes over evidence, not the judge's rulings.")
]


@commands.command()
def leaves(
    folder: Folder,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The CSV file to write. Name it again to resume."),
    ] = None,
    limit: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="A random sample of N leaves.")
    ] = None,
    labeller: Annotated[
        list[str] | None,
        typer.Option(
            metavar="M",
            help="'arithmetic', 'person' or a model. Repeat it: each labels what is still blank.",
        ),
    ] = None,
    labels: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Start from a sheet that is partly labelled."),
    ] = None,
    evidence: Evidence = False,
    base_url: seats.BaseUrl = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="TOML settings for the labelling model.")
    ] = None,
    as_json: options.Json = False,
    encoding: options.Encoding = "utf-8",
    sheet: options.Sheet = None,
) -> None:
    """Export the statements that a run's judge ruled on, as a sheet to label."""
    from aiag.players import ArithmeticChecker
    from aiag.procedural.lineup import Lineup
    from aiag.runs import calibration
    from aiag.runs.calibration.sheet import Sheet

    if out and out.suffix.lower() not in (".csv", ""):
        raise InputError(f"{out} must be a .csv file")
    rows = calibration.leaves(_results(folder), evidence=evidence, limit=limit)
    known = calibration.read_labels(labels, encoding=encoding, sheet=sheet) if labels else {}
    if known and not any(row.id in known for row in rows):
        raise InputError(f"no id in {labels} is a leaf of this run")
    labellers = [
        ArithmeticChecker()
        if name == "arithmetic"
        else Lineup(config, roles=("labeller",), model=name, base_url=base_url).player("labeller")
        for name in labeller or ()
    ]

    kept = Sheet(rows, known)
    if out and (out.is_file() or not out.exists()):
        every = calibration.leaves(_results(folder), evidence=evidence) if limit else rows
        kept.keep_in(out, every, "utf-8" if labels else encoding)
    on_term = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        for player in labellers:
            list(calibration.label_leaves(kept.blank(), player, watch=kept.add))
    finally:
        signal.signal(signal.SIGTERM, on_term)
        if kept.path:
            kept.save()
        elif out or not as_json:
            with out.open("w", encoding="utf-8-sig") if out else nullcontext(sys.stdout) as file:
                print_data(kept.text(), file)
    if as_json:
        for row in rows:
            label = kept.labels.get(row.id, calibration.Label())
            fields = {"statement": row.text, "label": label.true, "labelled_by": label.by}
            print(json.dumps({"id": row.id, **fields, "context": row.context}))
    print(
        f"Statements: {len(rows):,}. Still to label true or false: {len(kept.blank()):,}.",
        file=sys.stderr,
    )


@commands.command()
def calibrate(
    folder: Folder,
    labels: Annotated[Path, typer.Option(metavar="FILE", help="The sheet from aiag leaves.")],
    labelled_by: Annotated[
        str | None, typer.Option(metavar="WHO", help="Who labelled the rows that do not say.")
    ] = None,
    max_failure: Annotated[
        float | None,
        typer.Option(
            metavar="RATE",
            help="Exit 1 unless the limits on true and on false leaves are within it.",
        ),
    ] = None,
    confidence: Annotated[float, typer.Option(help="The confidence of each limit.")] = 0.95,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Where to save the certificate.", show_default="in DIR"),
    ] = None,
    monitor: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Make no certificate, but feed the false leaves to this monitor; exit 1 on alarm.",
        ),
    ] = None,
    evidence: Evidence = False,
    as_json: options.Json = False,
    encoding: options.Encoding = "utf-8",
    sheet: options.Sheet = None,
) -> None:
    """Put an upper limit on how often a run's judge errs, from a labelled sheet."""
    from aiag.report.calibration import print_calibration
    from aiag.runs import calibration
    from aiag.tables import check_outputs

    if monitor and out:
        raise InputError("--monitor makes no certificate, so it takes no --out")
    read = calibration.read_labels(labels, encoding=encoding, sheet=sheet)
    if monitor:
        outcomes = calibration.checked_outcomes(
            _results(folder), read, labelled_by=labelled_by, evidence=evidence
        )
        raise typer.Exit(_watch(monitor, max_failure, outcomes, as_json))
    result = calibration.calibrate(
        _results(folder),
        read,
        labelled_by=labelled_by,
        max_failure=max_failure,
        confidence=confidence,
        evidence=evidence,
        sources=(str(folder), str(labels)),
    )
    home = folder if folder.is_dir() else folder.parent
    path = out or home / f"{'evidence-' * evidence}certificate.json"
    check_outputs([path], [labels])
    result.certificate.save(path)
    if as_json:
        print_json(result)
    else:
        print_calibration(result, path)
    if False in (result.certifies_true, result.certifies_false):
        raise typer.Exit(1)


def _results(folder: Path) -> Iterator["Result"]:
    from aiag.runs import read_run
    from aiag.runs.compare.folder import is_comparison

    if is_comparison(folder):
        raise InputError(f"{folder} is a comparison: name one of its runs, such as {folder}/direct")
    return (debated.result for debated in read_run(folder))


def _watch(
    path: Path, budget: float | None, outcomes: list[tuple[str, bool]], as_json: bool
) -> int:
    from aiag.audit.watch import Watch
    from aiag.report.monitor import print_monitor

    if budget is None and not path.exists():
        raise InputError("a new monitor needs a budget, such as --max-failure 0.05")
    with closing(Watch(path, budget)) as watch:
        state = watch.add(outcomes)
    alarm = state.alarmed_at is not None
    if as_json:
        print(json.dumps({"alarm": alarm, **state.to_dict(), "skipped": watch.skipped}))
    else:
        print_monitor(state, skipped=watch.skipped, unscored=0)
    return int(alarm)
