"""`aiag debate`: one debate."""

from pathlib import Path
from typing import Annotated

import typer

from aiag.cli import options
from aiag.cli.parsing import with_groups
from aiag.cli.playing import Playing
from aiag.cli.seats import Negate, Protocol, SeatFlags

commands = typer.Typer()


@commands.command(cls=Playing)
@with_groups
def debate(
    claim: Annotated[str, typer.Argument(help="One statement that is true or false.")],
    *,
    protocol: Protocol = None,
    context: Annotated[
        str | None, typer.Option(metavar="TEXT|FILE", help="A source text to judge by.")
    ] = None,
    steps: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Reasoning to cross-examine: a step a line, or JSON."),
    ] = None,
    negate: Negate = False,
    seats: SeatFlags,
    as_json: options.Json = False,
) -> None:
    """Debate one claim, and show the argument, the verdict and the cost."""
    from aiag.engine.results import Move
    from aiag.report.debate import debate_view, progress_line
    from aiag.report.terminal import console, plain
    from aiag.texts import read_text, split_steps, text_or_file

    progress = console(stderr=True)

    def watch(move: Move) -> None:
        if not (steps and move.role == "prover"):  # The steps are the user's: no prover plays.
            progress.print(plain(progress_line(move), "dim"))

    result = seats.debate(protocol, steps=bool(steps), negate=negate)(
        claim,
        context=context and text_or_file(context),
        steps=split_steps(read_text(steps)) if steps else None,
        watch=watch,
    )
    progress.print()
    options.show(result, as_json, debate_view)
    if result.status == "unresolved":
        refused = result.gates and result.gates[-1].mark == "refused"
        raise typer.Exit(1 if refused and not result.gates[-1].fell_back else 3)
