"""`aiag panel`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from aiag.cli import outcomes as shared
from aiag.cli.export import print_json
from aiag.cli.options import Json, Seed, option
from aiag.cli.outcomes import Number, Texts
from aiag.cli.parsing import with_groups
from aiag.errors import InputError

commands = typer.Typer()
_option = partial(option, "Options")
_SIZE = "The number of judges (3) or, with --target, the most to try (9)."


@commands.command()
@with_groups
def panel(
    how: shared.ReadingFlags,
    files: shared.Files,
    rule: Annotated[
        Literal["majority", "weighted", "cascade"], typer.Option(help="How to combine the judges.")
    ] = "majority",
    size: Annotated[int | None, typer.Option("--size", "-k", help=_SIZE)] = None,
    target: Annotated[
        Number, _option("X", "Exit 1 unless it fails at most this often (0.1 for a cascade).")
    ] = None,
    cost: Annotated[Texts, _option("NAME=COST", "A judge's cost for one item. Repeat it.")] = None,
    save: Annotated[Path | None, _option("FILE", "Write the rule, for --use or a Panel.")] = None,
    use: Annotated[Path | None, _option("FILE", "Apply this saved rule to the items.")] = None,
    agents: shared.Agents = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Learn how to combine judges on half of the items, and test that on the other half."""
    reading = how.reading()
    from aiag.audit import VotingRule, choose_panel
    from aiag.report.panel import print_panel, print_rulings
    from aiag.tables import check_outputs

    if use:
        if rule != "majority" or any(
            each is not None for each in (size, target, cost, save, agents)
        ):
            raise InputError(
                "--use applies a rule as it was saved, and takes no option to learn one."
            )
        ruled = VotingRule.load(use).apply(shared.data_sources(files), reading)
        print_json(ruled, indent=None) if as_json else print_rulings(ruled)
        return
    check_outputs([save], [*shared.input_paths(files), reading.truth])
    given = shared.assignments("--cost", cost)
    try:
        costs = {name: float(value) for name, value in given.items()}
    except ValueError as error:
        raise InputError(f"--cost takes a number, such as gpt-4o=2.5 ({error}).") from error
    choice = choose_panel(
        shared.data_sources(files),
        shared.chosen_agents(agents),
        rule=rule,
        size=size,
        target=target,
        costs=costs,
        seed=seed,
        reading=reading,
    )
    if save and choice.rule is None:
        raise InputError("These answers are too many, or too few, for a rule to list them.")
    if save and choice.rule:
        choice.rule.save(save)
    print_json(choice, indent=None) if as_json else print_panel(choice)
    if choice.met is False:
        raise typer.Exit(1)
