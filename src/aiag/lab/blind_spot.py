"""Failure against panel size, when every member errs equally often but not equally alone."""

from collections.abc import AsyncIterator, Iterator
from itertools import product
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import stats

from aiag.audit import ceiling, certify
from aiag.audit.intervals import clopper_pearson_upper
from aiag.lab.results import Figure, Point
from aiag.wording import percent

ERROR, CORRELATION = 0.1, 0.1
KINDS = ("independent", "correlated", "worst case", "blind spot")
SIZES = (1, 3, 5, 9, 15, 25, 51)
GATES = 7
TRIALS = 20_000
CALIBRATIONS, LEAVES, CALIBRATED_SIZE = 4_000, 200, 3

# Each item has its own difficulty, drawn from the Beta with this mean and correlation.
_BETA = (ERROR * (1 / CORRELATION - 1), (1 - ERROR) * (1 / CORRELATION - 1))


def _attack(size: int, luck: Any) -> Any:
    """Draw from the distribution that attains the ceiling. A low `luck` is a failure."""
    steps = ceiling(size, ERROR, CORRELATION).attack[::-1]
    edges = np.cumsum([step.share for step in steps])[:-1]
    return np.array([step.wrong for step in steps])[np.searchsorted(edges, luck)]


def _fails(random: Generator, kind: str, size: int, *shape: int) -> Any:
    """Draws, for each item, whether half of a panel or more is wrong."""
    if kind == "blind spot":
        return random.random(shape) < ERROR
    if kind == "worst case":
        return 2 * _attack(size, random.random(shape)) >= size
    difficulty = random.beta(*_BETA, shape) if kind == "correlated" else ERROR
    return 2 * random.binomial(size, difficulty, shape) >= size


def _theory(kind: str, size: int) -> float:
    if kind == "worst case":
        return ceiling(size, ERROR, CORRELATION).ceiling
    wrong = stats.betabinom(size, *_BETA) if kind == "correlated" else stats.binom(size, ERROR)
    return ERROR if kind == "blind spot" else float(wrong.sf(size // 2))


async def run(seed: int) -> AsyncIterator[Figure | str]:
    random = np.random.default_rng(seed)
    one_gate = [
        _rate(kind, size, _fails(random, kind, size, TRIALS), _theory(kind, size))
        for kind, size in product(KINDS, SIZES)
    ]
    any_gate, most_gates = zip(*_trees(random), strict=True)
    coverage = tuple(_coverage(random))
    largest = {point.series: point.measured for point in one_gate if point.x == SIZES[-1]}
    axes: dict[str, Any] = {"x_label": "Panel size", "y_label": "Failure rate", "log_x": True}
    yield Figure(
        title="One gate fails",
        points=tuple(one_gate),
        remark=f"Correlated and worst case both have a correlation of {CORRELATION}.",
        **axes,
    )
    yield Figure(
        title=f"Any of a tree's {GATES} gates fails",
        points=any_gate,
        remark="In the worst case the gates fail on different items, so their limits add.",
        **axes,
    )
    yield Figure(
        title=f"Most of a tree's {GATES} gates fail",
        points=most_gates,
        remark="A vote over the gates does nothing about a blind spot under them all.",
        **axes,
    )
    yield Figure(
        title="A gate certified at 95% exceeds its limit",
        x_label="Evidence",
        y_label="Share of calibrations",
        points=coverage,
        remark=f"Panels of {CALIBRATED_SIZE}, on {LEAVES} leaves. At most 5% is promised.",
    )
    yield (
        f"Every member errs on {ERROR:.0%} of items. A panel of {SIZES[-1]} fails on "
        f"{percent(largest['independent'])} if they err alone, on "
        f"{largest['worst case']:.1%} at worst for a correlation of {CORRELATION}, and on "
        f"{largest['blind spot']:.1%} if they share a blind spot."
    )


def _trees(random: Generator) -> Iterator[tuple[Point, Point]]:
    for kind, size in product(KINDS, SIZES):
        rate = some = most = _theory(kind, size)
        if kind == "blind spot":
            failed = outvoted = _fails(random, kind, size, TRIALS, 1).repeat(GATES, axis=1)
        elif kind == "worst case":  # Each gate's failures start where the last one's end.
            luck = (random.random((TRIALS, 1)) - rate * np.arange(GATES)) % 1
            failed, some = 2 * _attack(size, luck) >= size, GATES * rate
            needed = GATES // 2 + 1  # Against a vote, failures come in bare majorities instead.
            most = GATES * rate / needed
            place = (random.integers(GATES, size=(TRIALS, 1)) + np.arange(GATES)) % GATES
            outvoted = (random.random((TRIALS, 1)) < most) & (place < needed)
        else:
            failed = outvoted = _fails(random, kind, size, TRIALS, GATES)
            some, most = map(float, stats.binom.sf([0, GATES // 2], GATES, rate))
        any_gate = _rate(kind, size, failed.any(axis=1), some)
        yield any_gate, _rate(kind, size, 2 * outvoted.sum(axis=1) > GATES, most)


def _coverage(random: Generator) -> Iterator[Point]:
    counts = np.arange(LEAVES + 1)
    limits = np.array([clopper_pearson_upper(count, LEAVES) for count in range(LEAVES + 1)])
    for kind in KINDS:
        rate = _theory(kind, CALIBRATED_SIZE)
        records = _fails(random, kind, CALIBRATED_SIZE, CALIBRATIONS, LEAVES).tolist()
        exceeded = [certify(failed, agents=[kind]).limit() < rate for failed in records]
        exact = float(stats.binom.pmf(counts[limits < rate], LEAVES, rate).sum())
        yield _rate("certified at 95%", kind, exceeded, exact)


def _rate(series: str, x: int | str, hits: Any, theory: float) -> Point:
    return Point.rate(series, x, int(np.sum(hits)), len(hits), theory)
