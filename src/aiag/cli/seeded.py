"""`aiag seeded`: plant flaws, and measure what a second reviewer adds."""

from pathlib import Path
from typing import Annotated

import typer

from aiag.cli import review as shared
from aiag.cli.limits import LimitFlags, resumable
from aiag.cli.options import Json, Seed
from aiag.cli.parsing import with_groups
from aiag.errors import InputError

commands = typer.Typer()


@commands.command()
@with_groups
def seeded(
    context: typer.Context,
    inputs: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Sound inputs, or a folder of them.")
    ],
    pair: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A,B",
            show_default="the default model twice",
            help="Two reviewers: models, or tables of --config. Repeat it for more pairs.",
        ),
    ] = None,
    defects: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A TOML file of further classes of flaw.")
    ] = None,
    only: Annotated[
        str | None, typer.Option(metavar="A,B", help="Plant only these classes.")
    ] = None,
    per_class: Annotated[int, typer.Option(metavar="N", help="Flawed cases of each class.")] = 5,
    controls: Annotated[int, typer.Option(metavar="N", help="Inputs to leave unflawed.")] = 10,
    temperature: Annotated[
        float, typer.Option(metavar="X", help="The temperature of each first answer.")
    ] = 0.8,
    redraw: Annotated[
        int | None, typer.Option(metavar="N", help="Missed cases to sample again. By default, all.")
    ] = None,
    draws: Annotated[int, typer.Option(metavar="N", help="New samples at each temperature.")] = 5,
    temperatures: Annotated[
        str, typer.Option(metavar="A,B", help="The temperatures of the new samples.")
    ] = "0.3,0.8,1.2",
    exchange: Annotated[
        int, typer.Option(metavar="N", help="Have each pair argue N cases, and answer again.")
    ] = 0,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The folder for the results. Name it again to resume."),
    ] = None,
    question: shared.Question = None,
    schema: shared.Schema = None,
    pg_version: shared.PgVersion = None,
    small: shared.Small = None,
    rows: shared.Rows = None,
    small_below: shared.SmallBelow = 10_000,
    pg_bin: shared.PgBin = None,
    timeout: shared.Timeout = 30,
    disk_mb: shared.DiskMb = 1024,
    base_url: shared.BaseUrl = None,
    config: shared.Config = None,
    rounds: shared.Rounds = 2,
    *,
    limits: LimitFlags,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Plant flaws in your own sound inputs, and measure what a second reviewer adds."""
    from aiag.models import DEFAULT_MODEL
    from aiag.procedural.lineup import read_config
    from aiag.report.review_study import print_study
    from aiag.review import seeded as library
    from aiag.review.seeded.defects import MIGRATION_DEFECTS, read_defects

    shared.show_progress()
    classes = [
        *(MIGRATION_DEFECTS if question is None else ()),
        *(read_defects(defects) if defects else ()),
    ]
    if only:
        known = {defect.name: defect for defect in classes}
        if unknown := [name for name in _list(only) if name not in known]:
            raise InputError(f"There is no class '{unknown[0]}', only {', '.join(known)}.")
        classes = [known[name] for name in _list(only)]
    try:
        redraw_temperatures = [float(text) for text in _list(temperatures)]
    except ValueError:
        raise InputError("--temperatures takes numbers, such as 0.3,0.8,1.2.") from None
    pairs = {text: _list(text) for text in pair or [f"{DEFAULT_MODEL},{DEFAULT_MODEL}"]}
    seats: dict[str, str | None] = {name: name for names in pairs.values() for name in names}
    tables = [name for name, value in read_config(config).items() if isinstance(value, dict)]
    models = shared.models(config, seats | dict.fromkeys(tables), base_url=base_url)
    study = library.SeededStudy(
        {text: [models[name] for name in names] for text, names in pairs.items()},
        temperature=temperature,
        redraw=redraw,
        draws=draws,
        temperatures=redraw_temperatures,
        exchange=exchange,
        rounds=rounds,
        seed=seed,
        out=out and out / "run",
        **limits.options(),
    )
    if out and out.exists() and any(out.iterdir()) and not (out / "run").is_dir():
        raise InputError(f"{out} is not empty. Give --out a new folder.")
    plan = {"per_class": per_class, "controls": controls, "seed": seed}
    if question is None:
        if not (schema := schema or next((path for path in inputs if path.is_dir()), None)):
            raise InputError("Give --schema for migrations, or --question for other texts.")
        cases = library.plant_in_migrations(inputs, schema, shared.target(context), classes, **plan)
    elif defects:
        files = [f for path in inputs for f in (_files(path) if path.is_dir() else [path])]
        texts = {str(file): shared.read_input(file) for file in files}
        cases = library.plant_in_texts(texts, question, classes, **plan)
    else:
        raise InputError("--question needs --defects: the classes that aiag ships are for SQL.")
    with resumable():
        result = study(cases)
    if out:
        result.save(out)
    if as_json:
        print(result.to_json())
    else:
        print_study(result)


def _list(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_file() and path.name[0] != ".")
