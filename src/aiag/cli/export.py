"""`aiag export`: a run as data."""

import io
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

import typer

from aiag.safe_text import printable

if TYPE_CHECKING:
    from aiag.records import Record

commands = typer.Typer()


@commands.command()
def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder from aiag run.")],
    calls: Annotated[
        bool, typer.Option("--calls", help="Add each model call: role, messages and reply.")
    ] = False,
    outcomes: Annotated[
        bool,
        typer.Option("--outcomes", help="Print which answers were right, as CSV for aiag audit."),
    ] = False,
    form: Annotated[
        str | None,
        typer.Option("--format", metavar="dpo|kto", help="Print training data for TRL."),
    ] = None,
    role: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The role to train, for --format.", show_default="the first"
        ),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON Lines, also with --outcomes.")
    ] = False,
) -> None:
    """Print a run's debates as JSON Lines, with transcripts and each role's reward."""
    from aiag.errors import InputError
    from aiag.runs.export import export_lines, outcome_table, write_outcomes
    from aiag.runs.folder import read_run
    from aiag.training import dpo_rows, kto_rows

    if calls and outcomes:
        raise InputError("an outcome table has no calls: drop --calls or --outcomes")
    if form and (calls or outcomes):
        raise InputError("--format goes with neither --calls nor --outcomes")
    if role and not form:
        raise InputError("--role goes with --format dpo or --format kto")
    if form is not None:
        if (rows := {"dpo": dpo_rows, "kto": kto_rows}.get(form.strip().lower())) is None:
            raise InputError(f"--format takes dpo or kto, not {form!r}")
        for row in rows(folder, role):
            print(json.dumps(row))
    elif outcomes and not as_json:
        write_outcomes(folder, table := io.StringIO())
        print_data(table.getvalue(), sys.stdout)
    else:
        lines = outcome_table(folder).to_dicts() if outcomes else export_lines(folder, calls=calls)
        for line in lines:
            print(json.dumps(line, allow_nan=False))
    if missing := read_run(folder).unfinished():
        print(f"aiag: the run is unfinished: {missing:,} debates have no result", file=sys.stderr)


def print_data(text: str, file: TextIO) -> None:
    """Spell out control characters, also in a pipe, which may well end in a terminal."""
    file.write(printable(text))


def print_json(record: "Record", indent: int | None = 2) -> None:
    """In ASCII, since JSON may leave some control characters unescaped."""
    print(json.dumps(json.loads(record.to_json()), indent=indent))
