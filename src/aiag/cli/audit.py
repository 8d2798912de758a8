"""`aiag audit`, and the options that say how an outcome table is read."""

import csv
import gc
import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from aiag.cli.options import Json
from aiag.errors import InputError

commands = typer.Typer()


def option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


Files = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILE...",
        help="Tables (CSV, TSV, JSON, JSON Lines, Parquet, xlsx); logs or folders of logs "
        "(Inspect AI, lm-evaluation-harness, promptfoo); folders from `aiag run`.",
    ),
]
Texts = list[str] | None
Number = float | None
Agents = Annotated[Texts, option("A,B", "Only these: names, families or patterns like gpt*.")]
Encoding = Annotated[str, option("NAME", "The encoding of text files.")]
Sheet = Annotated[str | None, option("NAME", "The sheet of a workbook.")]
_PANEL = "Reading the input"
_ROLES = "item, agent, correct, answer, truth, group, family, draw, cost or reason"
# The type, default, metavar and help of each option that says how the input is read.
_READING: dict[str, tuple[Any, Any, str | None, str]] = {
    "column": (Texts, None, "ROLE=NAME", f"Your name for a column: {_ROLES}. Can be repeated."),
    "ignore": (Texts, None, "A,B", "Columns to leave out."),
    "truth": (Path | None, None, "FILE", "A table of each item's right answer."),
    "threshold": (Number, None, "X", "Scores from X up are right or, with a truth, a pass."),
    "scorer": (Texts, None, "NAME", "The scorer or metric of a log."),
    "filter": (str | None, None, "NAME", "The filter of an lm-evaluation-harness log."),
    "graders": (bool, False, None, "Audit a log's scorers against --truth or the one in --scorer."),
    "encoding": (str, "utf-8", "NAME", "The encoding of text files."),
    "sheet": (str | None, None, "NAME", "The sheet of a workbook."),
}


def reads_outcomes(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options that make up its first parameter, a `Reading`."""

    @wraps(command)
    def with_options(**given: Any) -> None:
        # Imported modules live for ever, and sweeping them is a large part of a short command.
        gc.disable()
        from aiag.audit import Reading

        gc.freeze()
        gc.enable()
        options = {name: given.pop(name) for name in _READING}
        options["columns"] = assignments("--column", options.pop("column"))
        options |= {"ignore": names(options["ignore"]), "scorers": names(options.pop("scorer"))}
        command(Reading(**options), **given)

    _, *parameters = inspect.signature(command).parameters.values()
    for name, (kind, default, metavar, help) in _READING.items():
        flag = typer.Option(f"--{name}", metavar=metavar, help=help, rich_help_panel=_PANEL)
        annotation = Annotated[kind, flag]  # type: ignore[valid-type]
        parameters.append(parameters[0].replace(name=name, default=default, annotation=annotation))
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return with_options


@commands.command()
@reads_outcomes
def audit(
    reading: Any,
    files: Files,
    agents: Agents = None,
    max_failure: Annotated[Number, option("X", "Exit 1 if the certified rate is above X.")] = None,
    votes: Annotated[int | None, option("N", "Also bound and gate N members like these.")] = None,
    confidence: Annotated[float, typer.Option(help="Confidence of the certified limits.")] = 0.95,
    compare: Annotated[Texts, option("A,B", "Give it twice, to compare two panels.")] = None,
    rule: Annotated[
        Literal["any", "majority"],
        typer.Option(help="In --compare: how many members must be right to catch an item."),
    ] = "any",
    seeded: Annotated[
        bool, typer.Option("--seeded", help="The items are planted defects: warn of their limits.")
    ] = False,
    html: Annotated[Path | None, option("FILE", "Write an HTML page.")] = None,
    save: Annotated[Path | None, option("FILE", "Write a certificate.")] = None,
    labelled_by: Annotated[str | None, option("WHO", "Who labelled the items, for --save.")] = None,
    as_json: Json = False,
) -> None:
    """Do these agents fail together, and how bad can their vote get?"""
    from aiag.audit import audit
    from aiag.tables import write_atomically

    if compare and len(compare) != 2:
        raise InputError("Give --compare twice, such as --compare a,b --compare a,c.")
    taken = [path.resolve() for path in map(Path, filter(None, (*files, reading.truth)))]
    for output in (path for path in (html, save) if path):
        if output.resolve() in taken:
            raise InputError(f"Writing {output} would overwrite another file of this command.")
        taken.append(output.resolve())
    result = audit(
        sources(files),
        chosen(agents),
        reading=reading,
        max_failure=max_failure,
        votes=votes,
        compare=(names(compare[:1]), names(compare[1:])) if compare else None,
        rule=rule,
        confidence=confidence,
        seeded=seeded,
    )
    if html:
        from aiag.report.audit_page import audit_page

        write_atomically(html, audit_page(result))
    if save:
        result.certificate(labelled_by).save(save)
    if as_json:
        print(result.to_json())
    else:
        from aiag.report.audit import print_audit

        print_audit(result)
    if result.gate and not result.gate.passed:
        raise typer.Exit(1)


def sources(files: list[Path]) -> list[object]:
    """Paths, except that a folder from `aiag run` is replaced by its outcome table."""
    if not (runs := [path for path in files if (path / "run.sqlite").is_file()]):
        return [*files]
    from aiag.runs import outcome_table

    return [outcome_table(path) if path in runs else path for path in files]


def names(lists: list[str] | None) -> list[str]:
    """The names in comma-separated lists. One that holds a comma goes in double quotes."""
    rows = csv.reader(" ".join(text.splitlines()) for text in lists or ())
    return [name.strip() for row in rows for name in row if name.strip()]


def chosen(agents: list[str] | None) -> list[str]:
    """An unset variable in a CI script must not widen the panel to every agent."""
    if agents and not names(agents):
        raise InputError("--agents names no agent.")
    return names(agents)


def assignments(option: str, lists: list[str] | None) -> dict[str, str]:
    pairs = [text.rpartition("=") for text in names(lists)]
    if not all(key and value for key, _, value in pairs):
        raise InputError(f"{option} takes KEY=VALUE, not {' '.join(lists or ())!r}.")
    return {key.strip(): value.strip() for key, _, value in pairs}
