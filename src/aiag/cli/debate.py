"""`aiag debate`: one debate."""

from pathlib import Path
from typing import Annotated, Any

import typer

from aiag.cli import options
from aiag.cli.parsing import with_groups
from aiag.cli.playing import Playing
from aiag.cli.seats import Negate, Protocol, SeatFlags

commands = typer.Typer()

Context = Annotated[
    str | None, typer.Option(metavar="TEXT|FILE", help="A source text to judge by.")
]


@commands.command(cls=Playing)
@with_groups
def debate(
    claim: Annotated[
        str,
        typer.Argument(
            help="A statement or a question. If it starts with -, put it last, after --."
        ),
    ],
    *,
    candidate: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="An answer to the question. Give 2 to 10."),
    ] = None,
    protocol: Protocol = None,
    context: Context = None,
    steps: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Reasoning to check: one step on each line, or JSON."),
    ] = None,
    negate: Negate = False,
    seats: SeatFlags,
    as_json: options.Json = False,
) -> None:
    """Debate one claim or question, and show the argument, the verdict and the cost."""
    from aiag.procedural import Question
    from aiag.report.debate import debate_view
    from aiag.texts import read_text, split_steps

    subject = Question(claim, candidate) if candidate else claim
    chosen = seats.debate(protocol, negate, subject, steps=bool(steps))
    result = play_showing_progress(
        chosen, subject, context, split_steps(read_text(steps)) if steps else None
    )
    options.show(result, as_json, debate_view)
    if result.status == "unresolved":
        refused = result.gates and result.gates[-1].mark == "refused"
        raise typer.Exit(1 if refused and not result.gates[-1].fell_back else 3)


def play_showing_progress(
    debate: Any, claim: Any, context: str | None, steps: list[str] | None = None
) -> Any:
    from aiag.core.transcript import Move
    from aiag.report.debate import progress_line
    from aiag.report.terminal import console, plain
    from aiag.texts import text_or_file

    progress = console(stderr=True)

    def watch(move: Move) -> None:
        if not (steps and move.role == "prover"):  # The steps are the user's: no prover plays.
            progress.print(plain(progress_line(move), "dim"))

    result = debate(claim, context=context and text_or_file(context), steps=steps, watch=watch)
    progress.print()
    return result
