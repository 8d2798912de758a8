"""`aiag panel`."""

from typing import Annotated

import typer

from aiag.cli import audit as shared
from aiag.cli.options import Json, Seed
from aiag.errors import InputError

commands = typer.Typer()


@commands.command()
def panel(
    context: typer.Context,
    files: shared.Files,
    size: Annotated[
        int | None,
        typer.Option(
            "--size", "-k", help="How many members (3). With --target: the most to try (9)."
        ),
    ] = None,
    target: Annotated[
        float | None,
        typer.Option(
            help="Find the cheapest panel certified to fail at most this often, or exit 1."
        ),
    ] = None,
    cost: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=COST", help="An agent's cost for an item. Can be repeated."),
    ] = None,
    agents: shared.Agents = None,
    seed: Seed = 0,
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
    """Choose a panel on half of the items, and judge it on the other half."""
    from aiag.audit import choose_panel
    from aiag.report.panel import print_panel

    given = shared.assignments("--cost", cost)
    try:
        costs = {name: float(value) for name, value in given.items()}
    except ValueError as error:
        raise InputError(f"--cost takes a number, such as gpt-4o=2.5 ({error}).") from error
    choice = choose_panel(
        shared.sources(files),
        shared.chosen(agents),
        size=size,
        target=target,
        costs=costs,
        seed=seed,
        reading=shared.reading(context),
    )
    print(choice.to_json()) if as_json else print_panel(choice)
    if choice.met is False:
        raise typer.Exit(1)
