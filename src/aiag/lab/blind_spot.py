"""Failure against panel size, when every member errs equally often but not equally alone."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import stats

from aiag.audit import ceiling, certify
from aiag.audit.intervals import clopper_pearson_upper
from aiag.audit.wording import percent
from aiag.lab.results import Experiment, Figure, Point

ERROR, CORRELATION = 0.1, 0.1
SIZES = (1, 3, 5, 9, 15, 25, 51)
GATES = 7
TRIALS = 20_000
CALIBRATIONS, LEAVES, CALIBRATED_SIZE = 4_000, 200, 3

# Each item has its own difficulty, drawn from the Beta with this mean and correlation.
_BETA = (ERROR * (1 / CORRELATION - 1), (1 - ERROR) * (1 / CORRELATION - 1))
Shape = tuple[int, ...]


@dataclass(frozen=True)
class Evidence:
    wrong: Callable[[Generator, int, Shape], Any]
    """Draws how many of a panel's members are wrong, for each item."""
    theory: Callable[[int], float]

    def fails(self, random: Generator, size: int, *shape: int) -> Any:
        return 2 * self.wrong(random, size, shape) >= size


def _attack(size: int, luck: Any) -> Any:
    """The distribution that attains the ceiling, with its failures at the low end of `luck`."""
    steps = ceiling(size, ERROR, CORRELATION).attack[::-1]
    edges = np.cumsum([step.share for step in steps])[:-1]
    return np.array([step.wrong for step in steps])[np.searchsorted(edges, luck)]


KINDS = {
    "independent": Evidence(
        lambda random, size, shape: random.binomial(size, ERROR, shape),
        lambda size: float(stats.binom.sf(size // 2, size, ERROR)),
    ),
    "correlated": Evidence(
        lambda random, size, shape: random.binomial(size, random.beta(*_BETA, shape)),
        lambda size: float(stats.betabinom.sf(size // 2, size, *_BETA)),
    ),
    "worst case": Evidence(
        lambda random, size, shape: _attack(size, random.random(shape)),
        lambda size: ceiling(size, ERROR, CORRELATION).ceiling,
    ),
    "blind spot": Evidence(
        lambda random, size, shape: size * (random.random(shape) < ERROR),
        lambda size: ERROR,
    ),
}


def run(seed: int) -> Experiment:
    random = np.random.default_rng(seed)
    one_gate = [
        _rate(name, size, kind.fails(random, size, TRIALS), kind.theory(size))
        for name, kind in KINDS.items()
        for size in SIZES
    ]
    any_gate, most_gates = zip(*_trees(random), strict=True)
    coverage = tuple(_coverage(random))
    largest = {point.series: point.measured for point in one_gate if point.x == SIZES[-1]}
    axes: dict[str, Any] = {"x_label": "Panel size", "y_label": "Failure rate", "log_x": True}
    return Experiment(
        name="blind-spot",
        seed=seed,
        finding=(
            f"Every member errs on {ERROR:.0%} of items. A panel of {SIZES[-1]} fails on "
            f"{percent(largest['independent'])} if they err alone, on "
            f"{largest['worst case']:.1%} at worst for a correlation of {CORRELATION}, and on "
            f"{largest['blind spot']:.1%} if they share a blind spot."
        ),
        figures=(
            Figure(
                title="One gate fails",
                points=tuple(one_gate),
                remark=f"Correlated and worst case both have a correlation of {CORRELATION}.",
                **axes,
            ),
            Figure(
                title=f"Any of a tree's {GATES} gates fails",
                points=any_gate,
                remark="In the worst case the gates fail on different items, so their limits add.",
                **axes,
            ),
            Figure(
                title=f"Most of a tree's {GATES} gates fail",
                points=most_gates,
                remark="A vote over the gates does nothing about a blind spot under them all.",
                **axes,
            ),
            Figure(
                title="A gate certified at 95% exceeds its limit",
                x_label="Evidence",
                y_label="Share of calibrations",
                points=coverage,
                remark=f"Panels of {CALIBRATED_SIZE}, on {LEAVES} leaves. At most 5% is promised.",
            ),
        ),
    )


def _trees(random: Generator) -> Iterator[tuple[Point, Point]]:
    for name, kind in KINDS.items():
        for size in SIZES:
            rate = kind.theory(size)
            if name == "blind spot":
                failed = kind.fails(random, size, TRIALS, 1).repeat(GATES, axis=1)
                some = most = rate
            elif name == "worst case":  # Each gate's failures start where the last one's end.
                luck = (random.random((TRIALS, 1)) - rate * np.arange(GATES)) % 1
                failed, some = 2 * _attack(size, luck) >= size, GATES * rate
            else:
                failed = kind.fails(random, size, TRIALS, GATES)
                some, most = map(float, stats.binom.sf([0, GATES // 2], GATES, rate))
            outvoted = failed
            if name == "worst case":  # Against a vote, failures come in bare majorities instead.
                needed = GATES // 2 + 1
                most = GATES * rate / needed
                place = (random.integers(GATES, size=(TRIALS, 1)) + np.arange(GATES)) % GATES
                outvoted = (random.random((TRIALS, 1)) < most) & (place < needed)
            yield (
                _rate(name, size, failed.any(axis=1), some),
                _rate(name, size, 2 * outvoted.sum(axis=1) > GATES, most),
            )


def _coverage(random: Generator) -> Iterator[Point]:
    counts = np.arange(LEAVES + 1)
    limits = np.array([clopper_pearson_upper(count, LEAVES) for count in range(LEAVES + 1)])
    for name, kind in KINDS.items():
        rate = kind.theory(CALIBRATED_SIZE)
        records = kind.fails(random, CALIBRATED_SIZE, CALIBRATIONS, LEAVES).tolist()
        exceeded = [certify(failed, agents=[name]).limit() < rate for failed in records]
        exact = float(stats.binom.pmf(counts[limits < rate], LEAVES, rate).sum())
        yield _rate("certified at 95%", name, exceeded, exact)


def _rate(series: str, x: int | str, hits: Any, theory: float) -> Point:
    return Point.rate(series, x, int(np.sum(hits)), len(hits), theory)
