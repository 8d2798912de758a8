"""What the commands that read outcome tables share: their options, inputs and output."""

import csv
import gc
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from aiag.cli.options import Encoding, Sheet, option
from aiag.errors import InputError

if TYPE_CHECKING:
    from aiag.audit import Reading

_PANEL = "Reading the input"
_reading = partial(option, _PANEL)
_flag = partial(typer.Option, rich_help_panel=_PANEL)
_COLUMN = (
    "Your column or dotted JSON path for one of: item, agent, correct, answer, score, truth, "
    "group, family, draw, order, cost or reason. Can be repeated."
)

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
Agents = Annotated[
    Texts, _reading("A,B", "Only these judges: names, families or patterns like gpt*.")
]


@dataclass
class ReadingFlags:
    column: Annotated[Texts, _reading("ROLE=NAME", _COLUMN)] = None
    ignore: Annotated[Texts, _reading("A,B", "Columns to leave out.")] = None
    truth: Annotated[Path | None, _reading("FILE", "A table of each item's right answer.")] = None
    verdicts: Annotated[
        bool, _flag("--verdicts", help="The cells are the agents' answers, and no truth is known.")
    ] = False
    threshold: Annotated[
        Number, _reading("X", "Scores from X up are right or, with a truth, a pass.")
    ] = None
    scale: Annotated[
        str | None, _reading("LOW,HIGH", "The range of real scores. Others are error codes.")
    ] = None
    lower_is_better: Annotated[
        Texts, _reading("A,B", "Columns or scorers in which a low score, or 0, is good.")
    ] = None
    decimal_mark: Annotated[
        Literal[".", ","] | None, _reading("MARK", "Point or comma, where 1,200 could be either.")
    ] = None
    scorer: Annotated[Texts, _reading("NAME", "The scorer or metric of a log.")] = None
    filter: Annotated[str | None, _reading("NAME", "The filter of an lm-eval log.")] = None
    graders: Annotated[
        bool,
        _flag("--graders", help="Audit a log's scorers, against --truth or --scorer."),
    ] = False
    encoding: Encoding = "utf-8"
    sheet: Sheet = None

    def reading(self) -> "Reading":
        """Build the `Reading`. Call it first, as it imports the library with collection off."""
        # Imported modules live for ever, and sweeping them is a large part of a short command.
        gc.disable()
        from aiag.audit import Reading

        gc.freeze()
        gc.enable()
        return Reading(
            columns=assignments("--column", self.column),
            ignore=split_names(self.ignore),
            truth=self.truth,
            verdicts=self.verdicts,
            threshold=self.threshold,
            scale=_scale(self.scale) if self.scale else None,
            lower_is_better=split_names(self.lower_is_better),
            decimal_mark=self.decimal_mark,
            scorers=split_names(self.scorer),
            filter=self.filter,
            graders=self.graders,
            encoding=self.encoding,
            sheet=self.sheet,
        )


def _scale(text: str) -> tuple[float, float]:
    try:
        low, high = map(float, text.split(","))
    except ValueError as error:
        raise InputError(f"--scale takes two numbers, such as 1,10, not {text!r}.") from error
    return low, high


def input_paths(files: list[Path]) -> list[Path]:
    """List the files that are read, which no output may replace."""
    from aiag.audit.reading.files import input_files

    return [
        *files,
        *(file for path in files if not _is_run(path) for file in input_files(path, [])),
    ]


def _is_run(path: Path) -> bool:
    return (path / "run.sqlite").is_file()


def data_sources(files: list[Path], *, by_member: bool = True) -> list[object]:
    """Replace each run's folder by its votes: those of its panel's members, if it is alone."""
    if not any(map(_is_run, files)):
        return [*files]
    from aiag.runs.export import vote_table

    by_member = by_member and len(files) == 1
    return [vote_table(path, by_member=by_member) if _is_run(path) else path for path in files]


def split_names(lists: list[str] | None) -> list[str]:
    """Split comma-separated lists of names. One that holds a comma goes in double quotes."""
    rows = csv.reader(" ".join(text.splitlines()) for text in lists or ())
    return [name.strip() for row in rows for name in row if name.strip()]


def chosen_agents(agents: list[str] | None) -> list[str]:
    """An unset variable in a CI script must not widen the panel to every agent."""
    if agents and not split_names(agents):
        raise InputError("--agents names no agent.")
    return split_names(agents)


def assignments(flag: str, lists: list[str] | None) -> dict[str, str]:
    pairs = [text.rpartition("=") for text in split_names(lists)]
    if not all(key and value for key, _, value in pairs):
        raise InputError(f"{flag} takes KEY=VALUE, not {' '.join(lists or ())!r}.")
    return {key.strip(): value.strip() for key, _, value in pairs}
