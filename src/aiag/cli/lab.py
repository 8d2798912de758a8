"""`aiag lab`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from aiag.cli.options import Json, Seed

commands = typer.Typer()


@commands.command()
def lab(
    name: Annotated[
        str | None, typer.Argument(help="The experiment. Leave it out to list them.")
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw the plot in this .png, .svg or .pdf file."),
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Run an experiment with known ground truth, and put its results beside the theory."""
    from aiag import lab
    from aiag.report.lab import check_plot_path, print_experiment, print_experiments, save_plot

    if name is None:
        print(json.dumps(lab.EXPERIMENTS)) if as_json else print_experiments()
        return
    if plot:
        check_plot_path(plot)
    experiment = lab.run(name, seed)
    print(experiment.to_json()) if as_json else print_experiment(experiment, plot)
    if plot:
        save_plot(experiment, plot)
