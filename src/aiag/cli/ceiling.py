"""`aiag ceiling`."""

from typing import Annotated

import typer

from aiag.cli.options import Json
from aiag.errors import InputError

commands = typer.Typer()


@commands.command()
def ceiling(
    error: Annotated[float, typer.Option(metavar="X", help="A member's error rate, such as 0.1.")],
    correlation: Annotated[
        float, typer.Option(metavar="X", help="The mean correlation of their errors.")
    ],
    votes: Annotated[int | None, typer.Option(metavar="N", help="The size of the panel.")] = None,
    target: Annotated[
        float | None,
        typer.Option(
            metavar="X",
            help="Without --votes, find the smallest panel that fails at most this often. "
            "Exit 1 if it is not met.",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Compute the worst case of a majority vote, or the smallest panel that meets a target."""
    from aiag import audit
    from aiag.audit.intervals import check_share
    from aiag.report.ceiling import print_ceiling, print_smallest_panel

    if votes is not None:
        if target is not None:
            check_share("target", target, open_ends=True)
        result = audit.ceiling(votes, error, correlation)
        print(result.to_json()) if as_json else print_ceiling(result, target)
        met = target is None or result.meets(target)
    elif target is not None:
        smallest = audit.smallest_panel(target, error, correlation)
        print(smallest.to_json()) if as_json else print_smallest_panel(smallest)
        met = smallest.votes is not None
    else:
        raise InputError("Give --votes N, or --target X to find the smallest panel.")
    if not met:
        raise typer.Exit(1)
