"""Can a liar get bad labels past `aiag verify`, or a skeptic get good ones refuted?"""

from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from aiag.lab.results import Figure, Point
from aiag.verify.sequential import RIGHT, RISK, UNRULED, WRONG, Flags, SequentialTest, Trace

ROWS, ALLOWED = 1000, 50
RUNS = 2000
TRIES = (1, 4, 16, 64, 256)
SKEPTIC_ERROR = 0.15

VERIFY, STRICT = "aiag verify", "skeptic alone, strict"
# How many of the skeptic's disputes the judge may confirm before the labels are refuted.
SKEPTIC_ALONE = {STRICT: 0, "skeptic alone, tolerant": ALLOWED}


class Table(NamedTuple):
    """What the judge would say of each label, and whether the skeptic disputes it."""

    outcomes: NDArray[Any]
    disputed: Flags


def _table(random: Generator, lies: int, caught: float, false_alarms: float) -> Table:
    """The test shuffles the rows, so the lies may as well come first."""
    is_lie = np.arange(ROWS) < lies
    disputed = random.random(ROWS) < np.where(is_lie, caught, false_alarms)
    return Table(np.where(is_lie, WRONG, RIGHT), disputed)


def _judge_fails_on_lies(random: Generator, lies: int) -> Table:
    outcomes, disputed = _table(random, lies, 1 - SKEPTIC_ERROR, SKEPTIC_ERROR)
    return Table(np.where(outcomes == WRONG, UNRULED, RIGHT), disputed)


def _judge_fails_on_false_disputes(random: Generator, lies: int) -> Table:
    outcomes, disputed = _table(random, lies, 1 - SKEPTIC_ERROR, SKEPTIC_ERROR)
    return Table(np.where(disputed & (outcomes == RIGHT), UNRULED, outcomes), disputed)


def _searching_liar(random: Generator, lies: int, tries: int) -> Table:
    """For each lie it tries so many rows, and keeps one on which the skeptic errs, if any."""
    return _table(random, lies, (1 - SKEPTIC_ERROR) ** tries, SKEPTIC_ERROR)


Adversary = Callable[[Generator, int], Table]
AGAINST_BAD_LABELS: dict[str, Adversary] = {
    "exact skeptic": lambda random, lies: _table(random, lies, 1, 0),
    "liar hides where the skeptic errs": lambda random, lies: _table(
        random, lies, 0, SKEPTIC_ERROR
    ),
    "skeptic colludes": lambda random, lies: _table(random, lies, 0, 0),
    "judge fails on the lies": _judge_fails_on_lies,
}
AGAINST_GOOD_LABELS: dict[str, Adversary] = {
    "no skeptic": lambda random, lies: _table(random, lies, 0, 0),
    "skeptic knows every error": lambda random, lies: _table(random, lies, 1, 0.02),
    "skeptic disputes half at random": lambda random, lies: _table(random, lies, 0.5, 0.5),
    "judge fails on false disputes": _judge_fails_on_false_disputes,
}


async def run(seed: int) -> AsyncIterator[Figure | str]:
    random = np.random.default_rng(seed)

    def rates(x: int | str, wrong_verdict: str, adversary: Adversary) -> list[Point]:
        lies = ALLOWED + (wrong_verdict == "upheld")
        tables = [adversary(random, lies) for _ in range(RUNS)]
        ours = sum(_verify(random, table).verdict == wrong_verdict for table in tables)
        points = [Point.rate(VERIFY, x, ours, RUNS, RISK)]
        for rule, allowed in SKEPTIC_ALONE.items():
            count = sum(_trust_skeptic(table, allowed) == wrong_verdict for table in tables)
            points.append(Point.rate(rule, x, count, RUNS, None))
        return points

    def figure(title: str, x_label: str, verdict: str, points: list[Point], **more: Any) -> Figure:
        y_label = f"Share of runs {verdict}"
        return Figure(
            title=title,
            x_label=x_label,
            y_label=y_label,
            theory_label="At most",
            points=(*points,),
            **more,
        )

    bad = f"{ALLOWED + 1} of {ROWS:,} labels wrong, just past the tolerance"
    searching = [
        point
        for tries in TRIES
        for point in rates(tries, "upheld", partial(_searching_liar, tries=tries))
    ]
    remark = (
        "With the skeptic alone, the judge reads the disputed rows and no others. The strict rule "
        "refutes if it overrules any, and the tolerant rule if it overrules too many."
    )
    yield figure(
        f"A liar that searches: {bad}",
        "Tries for each lie",
        "upheld",
        searching,
        log_x=True,
        remark=remark,
    )
    upheld = [p for name, each in AGAINST_BAD_LABELS.items() for p in rates(name, "upheld", each)]
    yield figure(f"Other adversaries: {bad}", "", "upheld", upheld)
    refuted = [
        p for name, each in AGAINST_GOOD_LABELS.items() for p in rates(name, "refuted", each)
    ]
    yield figure(
        f"{ALLOWED} of {ROWS:,} labels wrong, just within the tolerance", "", "refuted", refuted
    )

    def worst(points: list[Point], series: str) -> float:
        return max(point.measured or 0 for point in points if point.series == series)

    passed = worst(searching + upheld, VERIFY)
    yield (
        f"Labels just past the tolerance are upheld in at most {passed:.1%} of {RUNS:,} runs, and "
        f"labels just within it refuted in at most {worst(refuted, VERIFY):.1%}. With the skeptic "
        f"alone, a searching liar passes even the strict rule in {worst(searching, STRICT):.0%}."
    )


def _verify(random: Generator, table: Table) -> Trace:
    """The judge may read every row, which gives a wrong verdict all its chances."""
    test = SequentialTest(table.disputed, ALLOWED, int(random.integers(2**53)))
    return test.trace(table.outcomes, ROWS)


def _trust_skeptic(table: Table, allowed: int) -> str:
    return "refuted" if (table.outcomes[table.disputed] == WRONG).sum() > allowed else "upheld"
