"""Confidence intervals. Two-sided ones are at 95% unless told otherwise."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaincinv, ndtri

from aiag.errors import InputError

__all__ = ["Interval", "clopper_pearson", "clopper_pearson_upper", "mean_interval", "wilson"]

Interval = tuple[float, float]
Floats = NDArray[np.floating[Any]]

_DRAWS = 4000
_MEAN_LEVELS = 256


def wilson(count: int, trials: int, confidence: float = 0.95) -> Interval:
    """The Wilson score interval of a rate; (0, 1) without trials."""
    low, high = wilson_arrays(count, trials, confidence)
    return float(low), float(high)


def wilson_arrays(
    count: ArrayLike, trials: ArrayLike, confidence: float = 0.95
) -> tuple[Floats, Floats]:
    hits, total = np.asarray(count, float), np.asarray(trials, float)
    z = ndtri((1 + confidence) / 2)
    centre = hits + z**2 / 2
    spread = z * np.sqrt(hits * (total - hits) / np.maximum(total, 1) + z**2 / 4)
    return (
        np.where(hits == 0, 0.0, (centre - spread) / (total + z**2)),
        np.where(hits == total, 1.0, (centre + spread) / (total + z**2)),
    )


def clopper_pearson_upper(count: int, trials: int, confidence: float = 0.95) -> float:
    """The exact one-sided upper limit of a rate; 1 without trials."""
    return 1.0 if count >= trials else float(betaincinv(count + 1, trials - count, confidence))


def clopper_pearson(count: int, trials: int, confidence: float = 0.95) -> Interval:
    """The exact two-sided interval of a rate. Unlike Wilson's, it holds for rare events too."""
    each_side = (1 + confidence) / 2
    return (
        1 - clopper_pearson_upper(trials - count, trials, each_side),
        clopper_pearson_upper(count, trials, each_side),
    )


def mean_interval(
    values: ArrayLike,
    counts: ArrayLike | None = None,
    *,
    bounds: Interval = (0.0, 1.0),
    confidence: float = 0.95,
) -> Interval:
    """An interval for the mean of values that lie within `bounds`, each seen `counts` times.

    Gaffke's bound: weigh the sample at random, with one imagined item at either extreme. For
    values of 0 and 1 this is Clopper-Pearson. A plain bootstrap is blind to what is too rare to
    have been seen yet, and a blind spot is just that.
    """
    if counts is None:
        levels, counts = np.unique(np.asarray(values, float), return_counts=True)
    else:
        levels = np.asarray(values, float)
    counts = np.asarray(counts)
    below = above = levels
    if len(levels) > 4 * _MEAN_LEVELS:  # Round outwards, so that time does not grow with them.
        grid = np.linspace(*bounds, _MEAN_LEVELS + 1)
        cell = np.searchsorted(grid, levels).clip(1, _MEAN_LEVELS) - 1
        below, above, counts = grid[:-1], grid[1:], np.bincount(cell, counts, _MEAN_LEVELS)
    weights, extra = _random_weights(tuple(counts.tolist()))
    total = weights.sum(axis=1) + extra
    tail = (1 - confidence) / 2
    return (
        float(np.quantile((weights @ below + extra * bounds[0]) / total, tail)),
        float(np.quantile((weights @ above + extra * bounds[1]) / total, 1 - tail)),
    )


def statistic_interval(
    features: Floats, counts: ArrayLike, extremes: list[int], statistic: Callable[[Floats], Floats]
) -> Interval:
    """As `mean_interval`, for a function of several means.

    `features` has a row for each kind of item. The imagined item is each of `extremes` in turn.
    """
    weights, extra = _random_weights(tuple(np.asarray(counts).tolist()))
    sums, total = weights @ features, weights.sum(axis=1) + extra
    means = (sums + extra[:, None] * features[extremes][:, None, :]) / total[:, None]
    low, high = np.quantile(statistic(means), [0.025, 0.975], axis=1)
    return float(np.nanmin(low)), float(np.nanmax(high))


@lru_cache(maxsize=1)  # A vote asks for many intervals in a row, all over the same counts.
def _random_weights(counts: tuple[float, ...]) -> tuple[Floats, Floats]:
    """Unnormalised Dirichlet weights for each kind of item, and for one more item."""
    rng = np.random.default_rng(0)  # The same table always gives the same report.
    extra = rng.standard_exponential(_DRAWS)
    return rng.standard_gamma(counts, (_DRAWS, len(counts))), extra


def check_confidence(confidence: float) -> None:
    """Below a half, an upper limit would lie under the observed rate."""
    if not 0.5 <= confidence < 1:
        raise InputError(
            f"The confidence must lie between 0.5 and 1 (0.95 is 95%), not {confidence:g}."
        )


def check_share(name: str, value: float, *, open_ends: bool = False) -> None:
    if not (0 < value < 1 if open_ends else 0 <= value <= 1):
        raise InputError(f"The {name} must lie between 0 and 1 (0.05 is 5%), not {value:g}.")
