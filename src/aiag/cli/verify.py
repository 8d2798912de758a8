"""`aiag verify`."""

from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from aiag.cli import options
from aiag.cli.limits import LimitFlags, resumable
from aiag.cli.parsing import with_groups

if TYPE_CHECKING:
    from aiag.verify import Verification

commands = typer.Typer()

_seat, _write = partial(options.option, "Seats"), partial(options.option, "Writing files")
_PLAYERS = "column:NAME, a model, several with commas, FILE.py:FUNCTION, person"
_EXIT_STATUS = {"upheld": 0, "refuted": 1, "undecided": 3}


@commands.command()
@with_groups
def verify(
    table: Annotated[Path, typer.Argument(help="CSV, JSON, JSON Lines, Parquet or a workbook.")],
    *,
    ask: Annotated[
        str,
        typer.Option(
            metavar="QUESTION", help="The question that a label answers, with {column} names."
        ),
    ],
    claimed: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The labels to be verified.")
    ] = None,
    judge: Annotated[
        str, _seat("PLAYER", f"Its answers define what is right. {_PLAYERS}, or sheet.")
    ],
    skeptic: Annotated[
        str | None, _seat("PLAYER", "A second opinion on every row, to find wrong labels sooner.")
    ] = None,
    prover: Annotated[
        str | None, _seat("PLAYER", "Writes the labels, in place of --claimed.")
    ] = None,
    base_url: Annotated[str | None, _seat("URL", "The server of the first hosted seat.")] = None,
    config: Annotated[Path | None, _seat("FILE", "TOML settings for the seats' models.")] = None,
    answer: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TEXT",
            help="A possible answer. Repeat it for each.",
            show_default="those claimed",
        ),
    ] = None,
    tolerance: Annotated[
        float, typer.Option(metavar="SHARE", help="The share of labels that may be wrong.")
    ] = 0.05,
    max_rulings: Annotated[
        int, typer.Option(metavar="N", help="Stop undecided after so many rows.")
    ] = 3000,
    seed: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="Seed of the draws. Whoever wrote the labels must not know it.",
            show_default="a fresh one",
        ),
    ] = None,
    id_column: Annotated[
        str | None,
        typer.Option(
            "--id",
            metavar="COLUMN",
            help="The column that names each row.",
            show_default="id, or the row's number",
        ),
    ] = None,
    encoding: options.Encoding = "utf-8",
    sheet: options.Sheet = None,
    out: Annotated[
        Path | None, _write("DIR", "Keeps the draws and rulings. Name it again to resume.")
    ] = None,
    html: Annotated[Path | None, _write("FILE", "Write an HTML page.")] = None,
    unjudged: Annotated[
        Path | None, _write("FILE", "Write the unjudged rows, most doubtful first.", "in --out")
    ] = None,
    limits: LimitFlags,
    as_json: options.Json = False,
) -> None:
    """Decide whether a judge would agree with a table's labels, from a few of its rows."""
    from aiag import verify as library
    from aiag.report.verify import showing_progress
    from aiag.tables import check_outputs

    stored = [*out.glob("*.json"), *out.glob("sheet-*.csv")] if out else []
    check_outputs([html, unjudged], [table, config, *stored])
    players = _players({"prover": prover, "skeptic": skeptic, "judge": judge}, config, base_url)
    with resumable() if out else nullcontext(), showing_progress() as progress:
        result = library.verify(
            table,
            ask,
            claimed=claimed,
            answers=answer,
            tolerance=tolerance,
            max_rulings=max_rulings,
            seed=seed,
            out=out,
            unjudged=unjudged,
            id=id_column,
            encoding=encoding,
            sheet=sheet,
            progress=progress,
            **players,
            **limits.options(),
        )
    report_verification(result, html, as_json)
    raise typer.Exit(_EXIT_STATUS[result.verdict])


def report_verification(result: "Verification", html: Path | None, as_json: bool) -> None:
    from aiag.report.verify import print_verification, verification_page
    from aiag.tables import write_atomically

    if as_json:
        print(result.to_json(indent=2))
    else:
        print_verification(result)
    if html:
        write_atomically(html, verification_page(result))


def _players(
    names: dict[str, str | None], config: Path | None, base_url: str | None
) -> dict[str, Any]:
    """Build the players that are not in a file. Commas make a panel, in any seat."""
    from aiag.players import Panel
    from aiag.procedural.lineup import Lineup
    from aiag.protocols.debate import numbered
    from aiag.verify.job import COLUMN, SHEET

    seats: dict[str, dict[str, str]] = {}
    for role, name in names.items():
        if name and name != SHEET and not name.startswith(COLUMN):
            members = (
                [name] if role == "judge" else [*filter(None, map(str.strip, name.split(",")))]
            )
            seats[role] = dict(zip(numbered(role, len(members)), members, strict=False))
    if not seats:
        return dict(names)
    named = {seat: name for members in seats.values() for seat, name in members.items()}
    lineup = Lineup(config, named, checker=False, base_url=base_url)
    built = {role: [*map(lineup.player, members)] for role, members in seats.items()}
    return names | {role: Panel(each) if each[1:] else each[0] for role, each in built.items()}
