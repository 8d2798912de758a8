"""The result of an experiment. One figure is one table, and one panel of the plot."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from scipy import stats

from aiag.audit.intervals import wilson
from aiag.records import Record


class Point(Record):
    series: str
    x: int | float | str
    """Numbers are plotted as lines, and words as categories."""
    measured: float | None
    """None where there is only the theory."""
    interval: tuple[float, float] | None = None
    """At 95%. None for a value that is exact."""
    n: int | None = None
    theory: float | None = None

    @classmethod
    def rate(cls, series: str, x: float | str, count: int, n: int, theory: float | None) -> Self:
        """A share of `n` trials, with its Wilson interval."""
        interval = wilson(count, n)
        return cls(series=series, x=x, measured=count / n, interval=interval, n=n, theory=theory)

    @classmethod
    def mean(
        cls, series: str, x: float | str, values: Sequence[float], theory: float | None
    ) -> Self:
        """A mean of independent trials, with Student's interval."""
        n, mean = len(values), float(np.mean(values))
        margin = float(stats.t.ppf(0.975, n - 1) * stats.sem(values)) if n > 1 else None
        interval = None if margin is None else (mean - margin, mean + margin)
        return cls(series=series, x=x, measured=mean, interval=interval, n=n, theory=theory)


class Figure(Record):
    title: str
    x_label: str
    y_label: str
    theory_label: str = "Theory"
    """What `Point.theory` is here, such as "At most"."""
    unit: Literal["rate", "number", "count"] = "rate"
    log_x: bool = False
    log_y: bool = False
    points: tuple[Point, ...]
    remark: str = ""


class Experiment(Record):
    format_version: Literal[1] = 1
    name: str
    seed: int
    finding: str
    """A sentence or two, made from the measured values."""
    figures: tuple[Figure, ...]
