"""`aiag audit`, and the options that say how an outcome table is read."""

import csv
import gc
import inspect
import json
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from aiag.cli.options import Json, Seed
from aiag.errors import InputError

commands = typer.Typer()


def option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


Files = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILE...",
        help="Tables (CSV, TSV, JSON, JSON Lines, Parquet, xlsx); logs of Inspect AI, "
        "lm-evaluation-harness, promptfoo, MT-Bench, AlpacaEval, HELM, DeepEval or Ragas; folders "
        "of these; folders from `aiag run`.",
    ),
]
Texts = list[str] | None
Number = float | None
Agents = Annotated[Texts, option("A,B", "Only these: names, families or patterns like gpt*.")]
Encoding = Annotated[str, option("NAME", "The encoding of text files.")]
Sheet = Annotated[str | None, option("NAME", "The sheet of a workbook.")]
_PANEL = "Reading the input"
_COLUMN = (
    "Your column or dotted JSON path for a role: item, agent, correct, answer, score, truth, "
    "group, family, draw, order, cost or reason. Can be repeated."
)
# The type, default, metavar and help of each option that says how the input is read.
_READING: dict[str, tuple[Any, Any, str | None, str]] = {
    "column": (Texts, None, "ROLE=NAME", _COLUMN),
    "ignore": (Texts, None, "A,B", "Columns to leave out."),
    "truth": (Path | None, None, "FILE", "A table of each item's right answer."),
    "verdicts": (bool, False, None, "The cells are the agents' answers, and no truth is known."),
    "threshold": (Number, None, "X", "Scores from X up are right or, with a truth, a pass."),
    "scale": (str | None, None, "LOW,HIGH", "The range of real scores. Others are error codes."),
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
        options["scale"] = options["scale"] and _scale(options["scale"])
        command(Reading(**options), **given)

    _, *parameters = inspect.signature(command).parameters.values()
    for name, (kind, default, metavar, help) in _READING.items():
        flag = typer.Option(f"--{name}", metavar=metavar, help=help, rich_help_panel=_PANEL)
        annotation = Annotated[kind, flag]  # type: ignore[valid-type]
        parameters.append(parameters[0].replace(name=name, default=default, annotation=annotation))
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return with_options


def _scale(text: str) -> tuple[float, float]:
    try:
        low, high = map(float, text.split(","))
    except ValueError as error:
        raise InputError(f"--scale takes two numbers, such as 1,10, not {text!r}.") from error
    return low, high


@commands.command()
@reads_outcomes
def audit(
    reading: Any,
    files: Files,
    agents: Agents = None,
    max_failure: Annotated[Number, option("X", "Exit 1 if the certified rate is above X.")] = None,
    max_false_pass: Annotated[Number, option("X", "The same for bad items that pass.")] = None,
    max_false_fail: Annotated[Number, option("X", "The same for good items that fail.")] = None,
    max_undecided: Annotated[
        float, option("X", "A gate also fails if over this share of items gets no decision.")
    ] = 0.05,
    baseline: Annotated[
        Path | None, option("FILE", "Exit 1 if worse than this certificate, beyond noise.")
    ] = None,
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
    to_label: Annotated[Path | None, option("FILE", "Write a random sample to label.")] = None,
    sample: Annotated[int, typer.Option(min=1, help="How many items, for --to-label.")] = 100,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Do these agents fail together, and how bad can their vote get?"""
    from aiag import audit as library
    from aiag.audit.labels import write_sample
    from aiag.tables import check_outputs, write_atomically

    if compare and len(compare) != 2:
        raise InputError("Give --compare twice, such as --compare a,b --compare a,c.")
    check_outputs([html, save, to_label], [*inputs(files), reading.truth, baseline])
    members = chosen(agents)
    reading = replace(reading, verdicts=True) if to_label else reading
    outcomes = library.read_outcomes(sources(files), reading, agents=None if compare else members)
    needs_labels = (max_failure, max_false_pass, max_false_fail, baseline, votes, compare, save)
    result: library.Audit | library.Agreement
    if outcomes.labelled.any() or any(each is not None for each in needs_labels):
        result = library.audit(
            outcomes,
            members,
            max_failure=max_failure,
            max_false_pass=max_false_pass,
            max_false_fail=max_false_fail,
            max_undecided=max_undecided,
            baseline=baseline,
            votes=votes,
            compare=(names(compare[:1]), names(compare[1:])) if compare else None,
            rule=rule,
            confidence=confidence,
            seeded=seeded,
        )
    else:
        result = library.agreement(outcomes, members)
    if to_label:
        write_sample(outcomes, to_label, sample, seed)
        print(f"Fill in the truth in {to_label}, then give it with --truth.", file=sys.stderr)
    if html:
        from aiag.report.audit_page import audit_page

        write_atomically(html, audit_page(result))
    if save and isinstance(result, library.Audit):
        result.certificate(labelled_by).save(save)
    if as_json:
        print_json(result)
    else:
        from aiag.report.audit import print_audit

        print_audit(result)
    if isinstance(result, library.Audit) and result.gate and not result.gate.passed:
        raise typer.Exit(1)


def print_json(result: Any) -> None:
    """In ASCII where the terminal might not carry the names whole."""
    text = result.to_json()
    print(text if sys.stdout.encoding.lower() == "utf-8" else json.dumps(json.loads(text)))


def inputs(files: list[Path]) -> list[Path]:
    """Each file that is read, and that no output may replace."""
    from aiag.audit.reading.logs import log_files

    return [*files, *(file for path in files if not _is_run(path) for file in log_files(path))]


def _is_run(path: Path) -> bool:
    return (path / "run.sqlite").is_file()


def sources(files: list[Path]) -> list[object]:
    """Paths, except that a folder from `aiag run` is replaced by its outcome table."""
    if not any(map(_is_run, files)):
        return [*files]
    from aiag.runs import outcome_table

    return [outcome_table(path) if _is_run(path) else path for path in files]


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
