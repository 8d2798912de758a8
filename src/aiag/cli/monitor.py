"""`aiag monitor`."""

import json
import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from aiag.cli import outcomes as shared
from aiag.cli.options import Json, option
from aiag.cli.outcomes import Number
from aiag.cli.parsing import with_groups

commands = typer.Typer()
_option = partial(option, "Options")


@commands.command()
@with_groups
def monitor(
    how: shared.ReadingFlags,
    file: Annotated[
        Path | None,
        typer.Argument(
            help="A panel's outcome table, or one outcome on each line: pass, ID,fail or "
            '{"item": ID, "correct": true}. With - or a pipe, lines are read as they arrive.'
        ),
    ] = None,
    budget: Annotated[Number, _option("X", "The acceptable failure rate, such as 0.02.")] = None,
    alpha: Annotated[Number, _option("X", "The chance of ever alarming falsely (0.05).")] = None,
    state: Annotated[Path | None, _option("FILE", "Keep the state here, to go on later.")] = None,
    agents: shared.Agents = None,
    as_json: Json = False,
) -> None:
    """Watch a stream of checked rulings, and exit 1 once too many are wrong."""
    reading = how.reading()
    from aiag.audit.watch import Watch
    from aiag.report.monitor import print_monitor
    from aiag.safe_text import printable

    with closing(Watch(state, budget, alpha)) as watch:
        if file and str(file) != "-":
            (source,) = shared.data_sources([file], by_member=False)
            watch.add_from(source, shared.chosen_agents(agents), reading)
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
