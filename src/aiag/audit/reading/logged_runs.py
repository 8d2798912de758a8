"""What the logs of all tools have in common: runs of scored samples."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, NamedTuple

import polars as pl

from aiag.audit.outcomes import Caution, matches
from aiag.audit.reading.options import Reading
from aiag.audit.reading.values import LOWER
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
    """One scorer's grade of one sample. A sample that none graded has no scorer.

    A `draw` of None is counted off in the order of the log. `output` is what was graded, and
    `judge` the model behind the scorer.
    """

    item: str
    draw: int | str | None
    scorer: str | None
    value: Any = None
    answer: str | None = None
    reason: str | None = None
    cost: float | None = None
    input: str | None = None
    output: str | None = None
    judge: str | None = None


@dataclass
class LoggedRun:
    """One model on one task. Its format may give the `threshold` and `scale` of its scores.

    An `attempt` is the id that a run shares with its retries, and what ranks it among them.
    Where ids are `positions`, it is the input that says which item a sample is.
    A log that names no model can only be audited for its `graders`.
    """

    source: str
    model: str
    task: str
    scores: list[Score]
    threshold: float | None = None
    scale: tuple[float, float] | None = None
    lower_is_better: set[str] = field(default_factory=set)
    attempt: tuple[str, Any] | None = None
    positions: bool = False
    graders: bool = False

    @property
    def scorers(self) -> list[str]:
        return list(dict.fromkeys(score.scorer for score in self.scores if score.scorer))


def runs_as_table(
    runs: Sequence[LoggedRun], reading: Reading, notes: list[str]
) -> tuple[pl.DataFrame, Reading]:
    """Return a long table of the runs' models or, on request, their scorers, and how to read it."""
    runs = _latest_attempts(runs, notes)
    empty = [run.source for run in runs if not run.scorers]
    if not (runs := [run for run in runs if run.scorers]):
        raise InputError(f"No sample is scored in {listing(empty) or 'the logs'}.")
    if empty:
        notes.append(f"Left out, since no sample is scored: {listing(empty)}.")
    reading = replace(reading, graders=reading.graders or any(run.graders for run in runs))
    _join_on_inputs([run for run in runs if run.positions], notes)
    _mark_lower_is_better(runs, reading.lower_is_better)
    _name_scorers_apart(runs)
    runs = _merge_gradings(runs, repeats=reading.graders)
    _name_models_apart(runs, notes)
    _check_one_scorer_a_task(runs, reading)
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
        decimal_mark=".",
    )
    return as_text(table.drop("task", "model"), (), "the logs"), how


def _rows(run: LoggedRun, reading: Reading, notes: list[str]) -> pl.DataFrame:
    chosen = _chosen_scorer(run, reading, notes)
    scores = [s for s in run.scores if reading.graders or s.scorer in (chosen, None)]
    if lower := sorted(run.lower_is_better & {score.scorer for score in scores}):
        if reading.threshold is None:
            raise InputError(f"Lower is better in {listing(lower)}. Give --threshold.")
        notes.append(f"Lower is better in {listing(lower)}: up to {reading.threshold:g} is good.")
    rows = pl.DataFrame(
        [score._replace(value=_number(score, run, reading), output=None) for score in scores],
        infer_schema_length=None,
    ).cast({"value": pl.Float64, "draw": pl.String, "scorer": pl.String})
    rows = rows.with_columns(
        pl.col("draw").fill_null(pl.col("item").cum_count().over("item", "scorer").cast(pl.String)),
        pl.col("scorer").is_in(lower).fill_null(False).alias(LOWER),
        task=pl.lit(run.task),
        model=pl.lit(run.model),
    )
    sample = ("task", "model", "item", "draw", "input")
    if not reading.graders:
        answer = pl.col("answer").cast(pl.String)
        answer = pl.when(answer.str.len_chars().max() <= _LONGEST_ANSWER).then(answer)
        return rows.select(*sample, LOWER, answer, "reason", "cost", agent="model", correct="value")
    truth = pl.col("value").filter(pl.col("scorer") == pl.lit(chosen)).first().over(sample)
    if chosen in lower:
        truth = (truth <= reading.threshold).cast(pl.Float64)
    # A sample that no grader scored is still an item, on which the vote has no decision.
    graders = [name for name in run.scorers if name != chosen]
    agent = pl.col("scorer").fill_null(pl.lit(next(iter(graders), None)))
    rows = rows.with_columns(truth=truth, agent=agent)
    rows = rows.select(*sample, LOWER, "agent", *(["truth"] if chosen else []), score="value")
    return rows.filter(pl.col("agent").is_not_null(), pl.col("agent").ne_missing(chosen))


def _chosen_scorer(run: LoggedRun, reading: Reading, notes: list[str]) -> str | None:
    """Return the scorer that decides what is right: the model's answers, or the graders' votes."""
    scorers = run.scorers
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


def _check_one_scorer_a_task(runs: Sequence[LoggedRun], reading: Reading) -> None:
    """Models that were graded by different scorers are compared only if the user names those."""
    if reading.graders or reading.scorers:
        return
    first: dict[str, LoggedRun] = {}
    for run in (run for run in runs if len(run.scorers) == 1):
        if (other := first.setdefault(run.task, run)).scorers != run.scorers:
            raise InputError(
                f"{other.model!r} was graded by {other.scorers[0]!r}, and {run.model!r} by "
                f"{run.scorers[0]!r}. To compare them all the same, name both with --scorer."
            )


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


def _mark_lower_is_better(runs: Sequence[LoggedRun], patterns: Sequence[str]) -> None:
    for pattern in patterns:
        found = [(run, name) for run in runs for name in run.scorers if matches(name, pattern)]
        if not found:
            raise InputError(f"--lower-is-better: the logs have no scorer {pattern!r}.")
        for run, name in found:
            run.lower_is_better.add(name)


def _name_scorers_apart(runs: Sequence[LoggedRun]) -> None:
    """Add the judge's name to that of a scorer which was run with several judges."""
    pairs = {(score.scorer, score.judge) for run in runs for score in run.scores if score.judge}
    judges = Counter(scorer for scorer, _ in pairs)
    for run in runs:
        for place, score in enumerate(run.scores):
            if score.judge and judges[score.scorer] > 1:
                name = f"{score.scorer} by {score.judge}"
                run.scores[place] = score._replace(scorer=name)
                if score.scorer in run.lower_is_better:
                    run.lower_is_better.add(name)


def _merge_gradings(runs: Sequence[LoggedRun], *, repeats: bool) -> list[LoggedRun]:
    """Join the logs in which other scorers graded the same outputs, as in a file for each judge.

    With `repeats`, also those in which the same scorers graded them again.
    """

    def grades_same_outputs(run: LoggedRun, other: LoggedRun) -> bool:
        if (run.model, run.task) != (other.model, other.task):
            return False
        is_numbered = run.scores[0].draw is not None  # Then a second grade would clash.
        if {*run.scorers} & {*other.scorers} and (is_numbered or not repeats):
            return False
        outputs = {(score.item, score.draw): score.output for score in run.scores}
        return all(outputs.get((s.item, s.draw), s.output) == s.output for s in other.scores)

    merged: list[LoggedRun] = []
    for run in runs:
        if same := next((each for each in merged if grades_same_outputs(each, run)), None):
            same.scores += run.scores
            same.lower_is_better |= run.lower_is_better
        else:
            merged.append(run)
    return merged


def _name_models_apart(runs: Sequence[LoggedRun], notes: list[str]) -> None:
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
    """Give each input the id that it has in the first file."""
    items: dict[str | None, str] = {}
    seen: Counter[str] = Counter()
    for run in runs:
        for place, score in enumerate(run.scores):
            if score.input not in items:
                items[score.input] = numbered(score.item, seen)
            run.scores[place] = score._replace(item=items[score.input], input=None)
    if len({run.source for run in runs}) > 1:
        notes.append(f"Tests are joined on their contents, and numbered as in {runs[0].source}.")


def numbered(name: str, seen: Counter[str]) -> str:
    """Return "name" the first time, then "name#2" and so on."""
    seen[name] += 1
    return name if seen[name] == 1 else f"{name}#{seen[name]}"
