"""What the logs of all tools have in common: runs of scored samples."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from aiag.audit.outcomes import Caution, counted, listing
from aiag.audit.reading.options import Reading
from aiag.errors import InputError
from aiag.tables import as_text, parse_bool

_LETTERS = {"C": 1.0, "I": 0.0, "P": 0.5, "N": None}
_LONGEST_ANSWER = 60  # Longer ones are prose, and prose never matches other prose.
_NO_TRUTH = Caution(
    "The graders have no truth, so a pass was read as right and a fail as wrong. That holds only "
    "if every output deserved to pass: else give --truth or --scorer."
)


class Score(NamedTuple):
    """One scorer's grade of one sample. A sample that none graded has no scorer."""

    item: str
    draw: int
    scorer: str | None
    value: Any = None
    answer: str | None = None
    reason: str | None = None
    cost: float | None = None
    question: int | None = None  # A hash, to notice one id on two different questions.


@dataclass
class LoggedRun:
    """One model on one task."""

    source: str
    model: str
    task: str
    scores: list[Score]


def runs_as_table(runs: Sequence[LoggedRun], reading: Reading, notes: list[str]) -> pl.DataFrame:
    """A long table whose agents are the runs' models or, on request, their scorers."""
    empty = [run.source for run in runs if not _scorers(run)]
    if not (runs := [run for run in runs if _scorers(run)]):
        raise InputError(f"No sample is scored in {listing(empty) or 'the logs'}.")
    if empty:
        notes.append(f"Left out, since no sample is scored: {listing(empty)}.")
    _name_runs_apart(runs, notes)
    _note_changed_questions(runs, notes)
    table = pl.concat([_rows(run, reading, notes) for run in runs], how="vertical_relaxed")
    if table.is_empty():
        raise InputError("The logs have no grader but the one that was named as the truth.")
    if table["task"].n_unique() > 1:
        table = table.with_columns(item=pl.format("{}/{}", "task", "item"), group="task")
    if reading.graders and table["model"].n_unique() > 1:
        table = table.with_columns(item=pl.format("{}/{}", "model", "item"))
    threshold = "full marks" if reading.threshold is None else f"{reading.threshold:g} up"
    notes.append(f"In the logs, a score is right from {threshold}; errors and N are unscored.")
    return as_text(table.drop("task", "model"), (), "the logs")


def _rows(run: LoggedRun, reading: Reading, notes: list[str]) -> pl.DataFrame:
    chosen = _chosen_scorer(run, reading, notes)
    scores = [s for s in run.scores if reading.graders or s.scorer in (chosen, None)]
    passed = [_passed(s.value, reading.threshold, f"{run.source}, sample {s.item}") for s in scores]
    rows = pl.DataFrame(
        [score._replace(value=each) for score, each in zip(scores, passed, strict=True)],
        infer_schema_length=None,
    ).with_columns(task=pl.lit(run.task), model=pl.lit(run.model))
    place, is_chosen = ("task", "model", "item", "draw"), pl.col("scorer") == pl.lit(chosen)
    if not reading.graders:
        answer = pl.col("answer").cast(pl.String)
        answer = pl.when(answer.str.len_chars().max() <= _LONGEST_ANSWER).then(answer)
        return rows.select(*place, answer, "reason", "cost", agent="model", correct="value")
    truth = pl.col("value").filter(is_chosen).first().over(place)
    vote = pl.col("value").alias("answer" if chosen or reading.truth else "correct")
    rows = rows.select(*place, vote, truth=truth, agent="scorer")
    return rows.filter(pl.col("agent").is_not_null(), pl.col("agent").ne_missing(chosen))


def _scorers(run: LoggedRun) -> list[str]:
    return list(dict.fromkeys(score.scorer for score in run.scores if score.scorer))


def _chosen_scorer(run: LoggedRun, reading: Reading, notes: list[str]) -> str | None:
    """The scorer that decides: of the model's answers, or of the other graders' votes."""
    scorers = _scorers(run)
    chosen = next((name for name in reading.scorers if name in scorers), None)
    if reading.graders and not reading.scorers:
        if reading.truth is None:
            notes.append(_NO_TRUTH)
        return None
    if chosen is None and (reading.scorers or len(scorers) > 1):
        raise InputError(
            f"{run.source} has the scorers {listing(scorers, 30)}. Pick one with --scorer, "
            "or audit the scorers themselves with --graders."
        )
    chosen = chosen or scorers[0]
    notes.append(f"The scorer {chosen!r} decides what is right.")
    return chosen


def _passed(value: Any, threshold: float | None, where: str) -> bool | None:
    try:
        if isinstance(value, str):
            value = _LETTERS[value] if value in _LETTERS else _number_or_bool(value)
        if value is None or math.isnan(value):
            return None
    except (TypeError, InputError):
        raise InputError(f"{where}: the score {value!r:.60} is no grade and no number.") from None
    if threshold is None and not 0 <= value <= 1:
        raise InputError(f"{where}: the score {value} is not from 0 to 1. Give --threshold.")
    return bool(value >= (1 if threshold is None else threshold))


def _number_or_bool(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return parse_bool(text)


def _name_runs_apart(runs: Sequence[LoggedRun], notes: list[str]) -> None:
    """A model's runs on different items are one agent; on the same items, two."""
    taken: dict[str, set[tuple[str, str]]] = defaultdict(set)
    for run in runs:
        items = {(run.task, score.item) for score in run.scores}
        model, number = run.model, 1
        while taken[run.model] & items:
            number += 1
            run.model = f"{model}#{number}"
        taken[run.model] |= items
        if number > 1:
            notes.append(f"{run.model!r} is another run of {model!r}, from {run.source}.")


def _note_changed_questions(runs: Sequence[LoggedRun], notes: list[str]) -> None:
    versions = {(run.task, score.item, score.question) for run in runs for score in run.scores}
    if changed := sum(n > 1 for n in Counter(version[:2] for version in versions).values()):
        doubt = "If the data was shuffled or changed, equal ids are not the same item"
        differs = f"The input of {counted(changed, 'item')} differs between the logs."
        notes.append(Caution(f"{differs} {doubt}, and this audit does not hold."))
