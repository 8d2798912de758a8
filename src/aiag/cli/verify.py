"""`aiag verify`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from aiag.cli import options

commands = typer.Typer()

_seat, _write = partial(options.option, "Seats"), partial(options.option, "Writing files")
_EXIT_STATUS = {"upheld": 0, "refuted": 1, "undecided": 3}


@commands.command()
def verify(
    table: Annotated[Path, typer.Argument(help="CSV, JSON, JSON Lines, Parquet or a workbook.")],
    *,
    ask: Annotated[
        str, typer.Option(metavar="QUESTION", help="What each label answers, with {columns}.")
    ],
    claimed: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The labels to be verified.")
    ] = None,
    judge: Annotated[
        str, _seat("PLAYER", "Its answers define what is right: column:NAME or sheet.")
    ],
    skeptic: Annotated[
        str | None, _seat("PLAYER", "Answers all rows, to point at wrong ones.")
    ] = None,
    prover: Annotated[
        str | None, _seat("PLAYER", "Writes the labels, in place of --claimed.")
    ] = None,
    answer: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TEXT", help="Repeat for each possible answer.", show_default="those claimed"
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
        typer.Option(metavar="N", help="The prover must not know it.", show_default="a fresh one"),
    ] = None,
    id_column: Annotated[
        str | None,
        typer.Option(
            "--id", metavar="COLUMN", help="Names each row.", show_default="id, or the row's number"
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
    as_json: options.Json = False,
) -> None:
    """Are these labels what the judge would say? It reads only a few of the rows."""
    from aiag import verify as library
    from aiag.tables import check_outputs, write_atomically

    check_outputs([html, unjudged], [table])
    result = library.verify(
        table,
        ask,
        claimed=claimed,
        prover=prover,
        skeptic=skeptic,
        judge=judge,
        answers=answer,
        tolerance=tolerance,
        max_rulings=max_rulings,
        seed=seed,
        out=out,
        unjudged=unjudged,
        id=id_column,
        encoding=encoding,
        sheet=sheet,
    )
    from aiag.report.verify import print_verification, verification_page

    print(result.to_json(indent=2)) if as_json else print_verification(result)
    if html:
        write_atomically(html, verification_page(result))
    raise typer.Exit(_EXIT_STATUS[result.verdict])
