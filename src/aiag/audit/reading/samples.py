"""What the logs of all tools have in common: runs of scored samples."""

import math
from collections import defaultdict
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


class Score(NamedTuple):
    value: Any
    answer: str | None = None
    reason: str | None = None


class Sample(NamedTuple):
    id: str
    draw: int
    scores: dict[str, Score]
    question: int | None = None  # A hash, to notice one id on two different questions.
    cost: float | None = None


@dataclass
class Run:
    """One model on one task."""

    source: str
    model: str
    task: str
    samples: list[Sample]

    @property
    def scorers(self) -> list[str]:
        return list(dict.fromkeys(name for sample in self.samples for name in sample.scores))


def runs_as_table(runs: Sequence[Run], reading: Reading, notes: list[str]) -> pl.DataFrame:
    """A long table whose agents are the runs' models or, on request, their scorers."""
    empty = [run.source for run in runs if not run.scorers]
    runs = [run for run in runs if run.scorers]
    if not runs:
        raise InputError(f"No sample is scored in {listing(empty) or 'the logs'}.")
    if empty:
        notes.append(f"Left out, since no sample is scored: {listing(empty)}.")
    _name_runs_apart(runs, notes)
    _note_changed_questions(runs, notes)
    many_tasks = len({run.task for run in runs}) > 1
    many_models = len({run.model for run in runs}) > 1
    rows: list[dict[str, Any]] = []
    for run in runs:
        chosen = _chosen_scorer(run, reading, notes)
        for sample in run.samples:
            item = f"{run.task}/{sample.id}" if many_tasks else sample.id
            row: dict[str, Any] = {
                "item": item,
                "group": run.task if many_tasks else None,
                "draw": sample.draw,
            }
            passed = {
                name: _passed(score.value, reading.threshold, f"{run.source}, sample {sample.id}")
                for name, score in sample.scores.items()
                if reading.graders or name == chosen
            }
            if not reading.graders:
                score = sample.scores.get(chosen or "", Score(None))
                row |= {
                    "agent": run.model,
                    "correct": passed.get(chosen or ""),
                    "cost": sample.cost,
                }
                rows.append(row | {"answer": score.answer, "reason": score.reason})
                continue
            row["item"] = f"{run.model}/{item}" if many_models else item
            row["truth"] = passed.pop(chosen, None) if chosen else None
            role = "answer" if chosen or reading.truth else "correct"
            rows += [row | {"agent": name, role: vote} for name, vote in passed.items()]
    if not rows:
        raise InputError("The logs have no grader but the one that was named as the truth.")
    threshold = "full marks" if reading.threshold is None else f"{reading.threshold:g} up"
    notes.append(f"In the logs, a score is right from {threshold}; errors and N are unscored.")
    table = pl.DataFrame(rows, infer_schema_length=None)
    if not reading.graders:
        longest = table["answer"].cast(pl.String).str.len_chars().fill_null(0).to_numpy().max()
        table = table.drop("answer") if not 0 < longest <= _LONGEST_ANSWER else table
    return as_text(table, (), "the logs")


def _chosen_scorer(run: Run, reading: Reading, notes: list[str]) -> str | None:
    """The scorer that decides: of the model's answers, or of the other graders' votes."""
    chosen = next((name for name in reading.scorers if name in run.scorers), None)
    if reading.graders and not reading.scorers:
        if reading.truth is None:
            notes.append(
                Caution(
                    "The graders have no truth, so a pass was read as right and a fail as wrong. "
                    "That holds only if every output deserved to pass: else give --truth or "
                    "--scorer."
                )
            )
        return None
    if chosen is None and (reading.scorers or len(run.scorers) > 1):
        raise InputError(
            f"{run.source} has the scorers {listing(run.scorers, 30)}. Pick one with --scorer, "
            "or audit the scorers themselves with --graders."
        )
    chosen = chosen or run.scorers[0]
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


def _name_runs_apart(runs: Sequence[Run], notes: list[str]) -> None:
    """A model's runs on different items are one agent; on the same items, two."""
    taken: dict[str, set[tuple[str, str]]] = defaultdict(set)
    for run in runs:
        items = {(run.task, sample.id) for sample in run.samples}
        model, number = run.model, 1
        while taken[run.model] & items:
            number += 1
            run.model = f"{model}#{number}"
        taken[run.model] |= items
        if number > 1:
            notes.append(f"{run.model!r} is another run of {model!r}, from {run.source}.")


def _note_changed_questions(runs: Sequence[Run], notes: list[str]) -> None:
    questions = defaultdict(set)
    for run in runs:
        for sample in run.samples:
            questions[run.task, sample.id].add(sample.question)
    if changed := sum(len(versions) > 1 for versions in questions.values()):
        notes.append(
            Caution(
                f"The input of {counted(changed, 'item')} differs between the logs. If the "
                "data was shuffled or changed, equal ids are not the same item, and this audit "
                "does not hold."
            )
        )
