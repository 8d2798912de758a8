"""`aiag audit`, and the options that say how an outcome table is read."""

import csv
import gc
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from aiag.cli.options import Json
from aiag.errors import InputError

commands = typer.Typer()


class Rule(StrEnum):
    any = "any"
    majority = "majority"


def _input_option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="Reading the input")


Files = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILE...",
        help="Tables (CSV, TSV, JSON, JSON Lines, Parquet, xlsx); logs or folders of logs "
        "(Inspect AI, lm-evaluation-harness, promptfoo); folders from `aiag run`.",
    ),
]
Agents = Annotated[
    list[str] | None,
    typer.Option(metavar="A,B", help="Only these agents: names, families or patterns like gpt*."),
]
Column = Annotated[
    list[str] | None,
    _input_option(
        "ROLE=NAME",
        "Your name for a column: item, agent, correct, answer, truth, group, family, draw, cost "
        "or reason. Can be repeated.",
    ),
]
Ignore = Annotated[list[str] | None, _input_option("A,B", "Columns to leave out.")]
Truth = Annotated[Path | None, _input_option("FILE", "A table of each item's right answer.")]
Threshold = Annotated[
    float | None,
    _input_option(
        "X", "Scores from X up are right or, beside a truth, a pass. In logs: full marks."
    ),
]
Scorer = Annotated[list[str] | None, _input_option("NAME", "The scorer or metric of a log.")]
Filter = Annotated[str | None, _input_option("NAME", "The filter of an lm-evaluation-harness log.")]
Graders = Annotated[
    bool,
    typer.Option(
        "--graders",
        help="Audit a log's scorers, not its models, against --truth or the one in --scorer.",
        rich_help_panel="Reading the input",
    ),
]
Encoding = Annotated[str, _input_option("NAME", "The encoding of text files.")]
Sheet = Annotated[str | None, _input_option("NAME", "The sheet of a workbook.")]


@commands.command()
def audit(
    context: typer.Context,
    files: Files,
    agents: Agents = None,
    max_failure: Annotated[
        float | None,
        typer.Option(metavar="X", help="Exit 1 if the certified failure rate is above X (0.05)."),
    ] = None,
    votes: Annotated[
        int | None,
        typer.Option(metavar="N", help="Also bound a panel of N members like these, and gate it."),
    ] = None,
    confidence: Annotated[float, typer.Option(help="Confidence of the certified limits.")] = 0.95,
    compare: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Give it twice, to compare two configurations by group."),
    ] = None,
    rule: Annotated[
        Rule, typer.Option(help="In --compare: how many members must be right to catch an item.")
    ] = Rule.any,
    seeded: Annotated[
        bool, typer.Option("--seeded", help="The items are planted defects: warn of their limits.")
    ] = False,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write an HTML page.")] = None,
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a certificate.")] = None,
    labelled_by: Annotated[
        str | None, typer.Option(metavar="WHO", help="Who labelled the items, for --save.")
    ] = None,
    as_json: Json = False,
    column: Column = None,
    ignore: Ignore = None,
    truth: Truth = None,
    threshold: Threshold = None,
    scorer: Scorer = None,
    filter: Filter = None,
    graders: Graders = False,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
) -> None:
    """Do these agents fail together, and how bad can their vote get?"""
    with _no_garbage_collection():
        from aiag.audit import audit
        from aiag.tables import write_atomically

    if compare and len(compare) != 2:
        raise InputError("Give --compare twice, such as --compare a,b --compare a,c.")
    taken = [path.resolve() for path in (*files, truth) if path]
    for output in (path for path in (html, save) if path):
        if output.resolve() in taken:
            raise InputError(f"Writing {output} would overwrite another file of this command.")
        taken.append(output.resolve())
    result = audit(
        sources(files),
        chosen(agents),
        reading=reading(context),
        max_failure=max_failure,
        votes=votes,
        compare=(names(compare[:1]), names(compare[1:])) if compare else None,
        rule=rule.value,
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


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Imported modules live for ever, and sweeping them is a large part of a short command."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def sources(files: list[Path]) -> list[object]:
    """Paths, except that a folder from `aiag run` is replaced by its outcome table."""
    return [_run_outcomes(path) if (path / "run.sqlite").is_file() else path for path in files]


def _run_outcomes(folder: Path) -> object:
    from aiag.runs import outcome_table

    return outcome_table(folder)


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


def reading(context: typer.Context) -> Any:
    """The options under "Reading the input", which every command with outcomes declares."""
    from aiag.audit import Reading

    given = context.params
    plain = ("truth", "threshold", "filter", "graders", "encoding", "sheet")
    return Reading(
        columns=assignments("--column", given["column"]),
        ignore=names(given["ignore"]),
        scorers=names(given["scorer"]),
        **{name: given[name] for name in plain},
    )
