"""`aiag show`: read a run or a comparison."""

from pathlib import Path
from typing import Annotated

import typer

from aiag.cli import options
from aiag.cli.export import print_json
from aiag.cli.verify import report_verification
from aiag.errors import InputError

commands = typer.Typer()


@commands.command()
def show(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="From `aiag run`, `compare` or `verify`.")
    ],
    debate_id: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="Show the debates on one claim.")
    ] = None,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write one offline page, with every debate.")
    ] = None,
    cluster: options.Cluster = None,
    as_json: options.Json = False,
) -> None:
    """Summarise a run or a comparison, finished or not. Calls no model."""
    from aiag.report.show import page, print_debates, print_figures
    from aiag.runs.compare.folder import debates_on, read_figures
    from aiag.tables import check_outputs, write_atomically

    check_outputs([html])
    if (folder / "verification.json").is_file():
        if debate_id is not None or cluster:
            raise InputError("--id and --cluster are for a run or a comparison")
        from aiag.verify import read_verification

        report_verification(read_verification(folder), html, as_json)
        return
    is_seat = folder.name in ("prover", "skeptic", "judge")
    if is_seat and (folder.parent / "verification.json").is_file() and debate_id is None:
        raise InputError(f"{folder} holds one seat of a verification: show the folder above it")
    if debate_id is not None:
        if html:
            raise InputError("the page holds every debate and has a search: leave out --id")
        debates = debates_on(folder, debate_id)
        if as_json:
            for debated in debates.values():
                print_json(debated, indent=None)
        else:
            print_debates(debates)
        return
    figures = read_figures(folder, cluster)
    if html:
        write_atomically(html, page(folder, figures))
    if as_json:
        print_json(figures)
    else:
        print_figures(figures)
