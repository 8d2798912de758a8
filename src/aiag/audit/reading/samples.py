"""What the logs of all tools have in common: runs of scored samples."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

import polars as pl

from aiag.audit.outcomes import Caution
from aiag.audit.reading.options import Reading
from aiag.errors import InputError
from aiag.tables import as_text, parse_bool
from aiag.wording import listing

_LETTERS = {"C": 1.0, "I": 0.0, "P": 0.5, "N": None}
_LONGEST_ANSWER = 60  # Longer ones are prose, and prose never matches other prose.
_NO_TRUTH = Caution(
    "The graders have no truth, so a pass was read as right and a fail as wrong. That holds only "
    "if every output deserved to pass: else give --truth, --scorer or --verdicts."
)


class Score(NamedTuple):
    """One scorer's grade of one sample. A sample that none graded has no scorer."""

    item: str
    draw: int | str
    scorer: str | None
    value: Any = None
    answer: str | None = None
    reason: str | None = None
    cost: float | None = None
    input: str | None = None


@dataclass
class LoggedRun:
    """One model on one task. Its format may give the `threshold` and `scale` of its scores.

    An `attempt` is the id that a run shares with its retries, and what ranks it among them.
    Where ids are `positions`, it is the input that says which item a sample is.
    """

    source: str
    model: str
    task: str
    scores: list[Score]
    threshold: float | None = None
    scale: tuple[float, float] | None = None
    attempt: tuple[str, Any] | None = None
    positions: bool = False


def runs_as_table(
    runs: Sequence[LoggedRun], reading: Reading, notes: list[str]
) -> tuple[pl.DataFrame, Reading]:
    """A long table of the runs' models or, on request, their scorers, and how to read it."""
    runs = _latest_attempts(runs, notes)
    empty = [run.source for run in runs if not _scorers(run)]
    if not (runs := [run for run in runs if _scorers(run)]):
        raise InputError(f"No sample is scored in {listing(empty) or 'the logs'}.")
    if empty:
        notes.append(f"Left out, since no sample is scored: {listing(empty)}.")
    _join_on_inputs([run for run in runs if run.positions], notes)
    _name_runs_apart(runs, notes)
    table = pl.concat([_rows(run, reading, notes) for run in runs], how="vertical_relaxed")
    if table.is_empty():
        raise InputError("The logs have no grader but the one that was named as the truth.")
    if table["task"].n_unique() > 1:
        table = table.with_columns(item=pl.format("{}/{}", "task", "item"), group="task")
    if reading.graders and table["model"].n_unique() > 1:
        table = table.with_columns(item=pl.format("{}/{}", "model", "item"))
    notes.append("In the logs, errors and N are unscored.")
    how = Reading(
        ignore=reading.ignore,
        truth=reading.truth,
        verdicts=reading.verdicts,
        threshold=next(t for t in (reading.threshold, runs[0].threshold, 1) if t is not None),
        scale=reading.scale or runs[0].scale,
    )
    return as_text(table.drop("task", "model"), (), "the logs"), how


def _rows(run: LoggedRun, reading: Reading, notes: list[str]) -> pl.DataFrame:
    chosen = _chosen_scorer(run, reading, notes)
    scores = [s for s in run.scores if reading.graders or s.scorer in (chosen, None)]
    rows = pl.DataFrame(
        [score._replace(value=_number(score, run, reading)) for score in scores],
        infer_schema_length=None,
    ).with_columns(task=pl.lit(run.task), model=pl.lit(run.model))
    rows = rows.cast({"value": pl.Float64, "draw": pl.String, "scorer": pl.String})
    place, is_chosen = (
        ("task", "model", "item", "draw", "input"),
        pl.col("scorer") == pl.lit(chosen),
    )
    if not reading.graders:
        answer = pl.col("answer").cast(pl.String)
        answer = pl.when(answer.str.len_chars().max() <= _LONGEST_ANSWER).then(answer)
        return rows.select(*place, answer, "reason", "cost", agent="model", correct="value")
    truth = pl.col("value").filter(is_chosen).first().over(place)
    rows = rows.with_columns(truth=truth, agent=pl.col("scorer"))
    # A sample that no grader scored is still an item, on which the vote has no decision.
    graders = [name for name in _scorers(run) if name != chosen]
    rows = rows.with_columns(pl.col("agent").fill_null(pl.lit(next(iter(graders), None))))
    rows = rows.select(*place, "agent", *(["truth"] if chosen else []), score="value")
    return rows.filter(pl.col("agent").is_not_null(), pl.col("agent").ne_missing(chosen))


def _scorers(run: LoggedRun) -> list[str]:
    return list(dict.fromkeys(score.scorer for score in run.scores if score.scorer))


def _chosen_scorer(run: LoggedRun, reading: Reading, notes: list[str]) -> str | None:
    """The scorer that decides: of the model's answers, or of the other graders' votes."""
    scorers = _scorers(run)
    chosen = next((name for name in reading.scorers if name in scorers), None)
    if reading.graders and not reading.scorers:
        if reading.truth is None and not reading.verdicts:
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


def _number(score: Score, run: LoggedRun, reading: Reading) -> float | None:
    value, where = score.value, f"{run.source}, sample {score.item:.60}"
    try:
        if isinstance(value, str):
            value = _LETTERS[value] if value in _LETTERS else _number_or_bool(value)
        if value is None or math.isnan(value):
            return None
    except (TypeError, InputError):
        raise InputError(f"{where}: the score {value!r:.60} is no grade and no number.") from None
    if reading.threshold is run.threshold is None and not 0 <= value <= 1:
        raise InputError(f"{where}: the score {value} is not from 0 to 1. Give --threshold.")
    return float(value)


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


def _latest_attempts(runs: Sequence[LoggedRun], notes: list[str]) -> list[LoggedRun]:
    latest = dict(sorted(run.attempt for run in runs if run.attempt))
    replaced = [bool(run.attempt and run.attempt[1] < latest[run.attempt[0]]) for run in runs]
    if sources := [run.source for run in compress(runs, replaced)]:
        notes.append(f"Left out, since a retry replaces them: {listing(sources)}.")
    return [run for run, gone in zip(runs, replaced, strict=True) if not gone]


def _join_on_inputs(runs: Sequence[LoggedRun], notes: list[str]) -> None:
    """Each input keeps the position that it has in the first file."""
    items: dict[str | None, str] = {}
    seen: Counter[str] = Counter()
    for run in runs:
        for place, score in enumerate(run.scores):
            if score.input not in items:
                items[score.input] = numbered(score.item, seen)
            run.scores[place] = score._replace(item=items[score.input], input=None)
    if len({run.source for run in runs}) > 1:
        notes.append(f"Tests are joined on their variables, and numbered as in {runs[0].source}.")


def numbered(name: str, seen: Counter[str]) -> str:
    """Keeps apart a document that a data set holds twice, or two graders of one kind."""
    seen[name] += 1
    return name if seen[name] == 1 else f"{name}#{seen[name]}"
