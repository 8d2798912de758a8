"""Options that several commands take."""

from typing import Annotated, Any

import typer

Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="Seed of every random draw.")]
Encoding = Annotated[str, typer.Option(metavar="NAME", help="The encoding of a text file.")]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of a workbook to read.")]
Cluster = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="Widen intervals for rows that share its value."),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Check the input and estimate the cost.")]


def option(
    panel: str, metavar: str | None, help: str, default: str | bool = True, **more: Any
) -> Any:
    """`panel` is its group in the help, and `default` what the help says of that."""
    return typer.Option(
        metavar=metavar, help=help, show_default=default, rich_help_panel=panel, **more
    )


def show(record: Any, as_json: bool, view: Any) -> None:
    """Print a record as JSON, or as `view` draws it."""
    from aiag.report.terminal import console

    if as_json:
        print(record.to_json(indent=2))
    else:
        console().print(view(record))
