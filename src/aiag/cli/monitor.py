"""`aiag monitor`."""

import json
import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from aiag.cli import audit as shared
from aiag.cli.options import Json

commands = typer.Typer()


@commands.command()
def monitor(
    context: typer.Context,
    file: Annotated[
        Path | None,
        typer.Argument(
            help="A panel's outcome table, or an outcome a line: pass, ID,fail or "
            '{"item": ID, "correct": true}. With - or a pipe, lines are read as they arrive.'
        ),
    ] = None,
    budget: Annotated[
        float | None, typer.Option(help="The failure rate that is acceptable, such as 0.02.")
    ] = None,
    alpha: Annotated[
        float | None, typer.Option(help="The chance of ever raising a false alarm (0.05).")
    ] = None,
    state: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Keep the state here, to go on after a restart."),
    ] = None,
    agents: shared.Agents = None,
    as_json: Json = False,
    column: shared.Column = None,
    ignore: shared.Ignore = None,
    truth: shared.Truth = None,
    threshold: shared.Threshold = None,
    scorer: shared.Scorer = None,
    filter: shared.Filter = None,
    graders: shared.Graders = False,
    encoding: shared.Encoding = "utf-8",
    sheet: shared.Sheet = None,
) -> None:
    """Watch a gate's checked outcomes, and exit 1 once a clean record turns bad."""
    from aiag.audit.watch import Watch
    from aiag.report.monitor import print_monitor
    from aiag.safe_text import printable

    with closing(Watch(state, budget, alpha)) as watch:
        if file and str(file) != "-":
            watch.add_from(
                shared.sources([file])[0], shared.chosen(agents), shared.reading(context)
            )
        elif file or not sys.stdin.isatty():
            watch.add_stream(iter(lambda: sys.stdin.buffer.read1(1 << 16), b""))  # type: ignore[union-attr]
        result = watch.state
    for warning in watch.warnings:
        print(f"Warning: {printable(warning)}", file=sys.stderr)
    alarm = result.alarmed_at is not None
    passed_over = {"skipped": watch.skipped, "unscored": watch.unscored}
    if as_json:
        print(json.dumps({"alarm": alarm, **result.to_dict(), **passed_over}))
    else:
        print_monitor(result, **passed_over)
    if alarm:
        raise typer.Exit(1)
