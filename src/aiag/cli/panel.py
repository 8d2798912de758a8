"""`aiag panel`."""

from typing import Annotated, Any

import typer

from aiag.cli import audit as shared
from aiag.cli.audit import Number, Texts, option
from aiag.cli.options import Json, Seed
from aiag.errors import InputError

commands = typer.Typer()
_SIZE = "How many members (3). With --target: the most to try (9)."


@commands.command()
@shared.reads_outcomes
def panel(
    reading: Any,
    files: shared.Files,
    size: Annotated[int | None, typer.Option("--size", "-k", help=_SIZE)] = None,
    target: Annotated[
        Number, option("X", "Find the cheapest panel certified to fail at most X, or exit 1.")
    ] = None,
    cost: Annotated[Texts, option("NAME=COST", "An agent's cost for an item. Repeat it.")] = None,
    agents: shared.Agents = None,
    seed: Seed = 0,
    as_json: Json = False,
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
        reading=reading,
    )
    print(choice.to_json()) if as_json else print_panel(choice)
    if choice.met is False:
        raise typer.Exit(1)
