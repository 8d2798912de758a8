"""Confidence intervals. Two-sided ones are at 95% unless told otherwise."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaincinv, ndtri

from aiag.errors import InputError

Interval = tuple[float, float]
Floats = NDArray[np.floating[Any]]

_DRAWS = 4000
_MEAN_LEVELS = 256


def wilson(count: int, trials: int, confidence: float = 0.95) -> Interval:
    """The Wilson score interval. scipy.stats has it, but imports for longer than an audit runs."""
    z = float(ndtri((1 + confidence) / 2))
    spread = z * (count * (trials - count) / (trials or 1) + z**2 / 4) ** 0.5
    low, high = ((count + z**2 / 2 + side) / (trials + z**2) for side in (-spread, spread))
    return low if count else 0.0, high if count < trials else 1.0


def clopper_pearson_upper(count: float, trials: float, confidence: float = 0.95) -> float:
    """The exact one-sided upper limit of a rate; 1 without trials."""
    return 1.0 if count >= trials else float(betaincinv(count + 1, trials - count, confidence))


def clopper_pearson(count: float, trials: float, confidence: float = 0.95) -> Interval:
    """The exact two-sided interval of a rate. Unlike Wilson's, it holds for rare events too."""
    each_side = (1 + confidence) / 2
    low = 1 - clopper_pearson_upper(trials - count, trials, each_side)
    return low, clopper_pearson_upper(count, trials, each_side)


def rate_fields(name: str, count: int, trials: int) -> dict[str, Any]:
    """Return a record's fields `name` and `name_interval`, which are None without trials."""
    rate, interval = (count / trials, clopper_pearson(count, trials)) if trials else (None, None)
    return {name: rate, f"{name}_interval": interval}


def mean_interval(
    values: ArrayLike,
    counts: ArrayLike | None = None,
    *,
    bounds: Interval = (0.0, 1.0),
    confidence: float = 0.95,
) -> Interval:
    """An interval for the mean of values that lie within `bounds`, each seen `counts` times.

    Gaffke's bound: a Bayesian bootstrap with one imagined item at either extreme. For
    values of 0 and 1 this is Clopper-Pearson. A plain bootstrap is blind to what is too rare to
    have been seen yet, and a blind spot is just that.
    """
    if counts is None:
        values, counts = np.unique(values, return_counts=True)
    levels, counts = np.asarray(values, float), np.asarray(counts)
    if bounds == (0, 1) and np.isin(levels[counts > 0], bounds).all():
        return clopper_pearson(levels @ counts, counts.sum(), confidence)
    below = above = levels
    if len(levels) > 4 * _MEAN_LEVELS:  # Round outwards, so that time does not grow with them.
        grid = np.linspace(*bounds, _MEAN_LEVELS + 1)
        cell = np.searchsorted(grid, levels).clip(1, _MEAN_LEVELS) - 1
        below, above, counts = grid[:-1], grid[1:], np.bincount(cell, counts, _MEAN_LEVELS)
    ends = np.column_stack([below, above])
    means, tail = _random_means(ends, counts, np.array([bounds]))[0], (1 - confidence) / 2
    return float(np.quantile(means[:, 0], tail)), float(np.quantile(means[:, 1], 1 - tail))


def statistic_interval(
    features: Floats, counts: ArrayLike, extremes: list[int], statistic: Callable[[Floats], Floats]
) -> Interval:
    """As `mean_interval`, for a function of several means.

    `features` has a row for each kind of item. The imagined item is each of `extremes` in turn.
    """
    means = _random_means(features, counts, features[extremes])
    low, high = np.quantile(statistic(means), [0.025, 0.975], axis=1)
    return float(np.nanmin(low)), float(np.nanmax(high))


def _random_means(features: Floats, counts: ArrayLike, imagined: Floats) -> Floats:
    weights, extra = _random_weights(tuple(np.asarray(counts).tolist()))
    total = weights.sum(axis=1, keepdims=True) + extra
    means: Floats = (weights @ features + extra * imagined[:, None]) / total
    return means


@lru_cache(maxsize=1)  # A vote asks for many intervals in a row, all over the same counts.
def _random_weights(counts: tuple[float, ...]) -> tuple[Floats, Floats]:
    """Unnormalised Dirichlet weights for each kind of item, and for one more item."""
    rng = np.random.default_rng(0)  # The same table always gives the same report.
    extra = rng.standard_exponential((_DRAWS, 1))
    return rng.standard_gamma(counts, (_DRAWS, len(counts))), extra


def chunks(rows: int, width: int) -> Iterator[slice]:
    """Slices of about a million cells each, which keep a large computation's memory small."""
    step = max((1 << 20) // width, 1)
    return (slice(start, start + step) for start in range(0, rows, step))


def check_confidence(confidence: float) -> None:
    """Below a half, an upper limit would lie under the observed rate."""
    if not 0.5 <= confidence < 1:
        raise InputError(f"The confidence must be from 0.5 to 1 (0.95 is 95%), not {confidence:g}.")


def check_share(name: str, value: float, *, open_ends: bool = False) -> None:
    if not (0 < value < 1 if open_ends else 0 <= value <= 1):
        raise InputError(f"The {name} must lie between 0 and 1 (0.05 is 5%), not {value:g}.")
