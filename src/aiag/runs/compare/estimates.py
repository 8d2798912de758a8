"""Estimates whose intervals keep their coverage on a few dozen claims. None without data."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import brentq
from scipy.special import betainc, betaincinv, ndtri, stdtrit

from aiag.audit.intervals import Interval, mean_interval
from aiag.records import Record

Values = NDArray[Any]

ALPHA = 0.05
POWER = 0.8
BINS = 5
_Z = float(ndtri(1 - ALPHA / 2))


class Estimate(Record):
    value: float
    interval: Interval
    n: int


class Bin(Record):
    """The claims with scores near `score`, and the share of them that is true."""

    score: float
    true: Estimate


def effective_sample_fraction(values: Values, clusters: Values | None) -> float:
    """Return the effective sample size as a fraction of the claims, allowing for clusters.

    Korn and Graubard's effective sample size (1998): the variance between whole clusters, with
    Student's allowance for having few. Resampling eight clusters would give too narrow an interval.
    """
    if clusters is None or not len(values):
        return 1.0
    _, cluster = np.unique(clusters, return_inverse=True)
    count, n, errors = int(cluster.max()) + 1, len(values), values - np.mean(values)
    if count in (1, n) or not errors.any():  # Nothing shows how far they go together.
        return count / n
    between = (np.bincount(cluster, errors) ** 2).sum() * count / (count - 1)
    allowance = (stdtrit(count - 1, 1 - ALPHA / 2) / stdtrit(n - 1, 1 - ALPHA / 2)) ** 2
    return float(max(1 / (max(between / (errors**2).sum(), 1) * allowance), 1 / n))


def share(hits: ArrayLike, clusters: Values | None = None) -> Estimate | None:
    return bounded_mean(np.asarray(hits, float), 0, 1, clusters)


def bounded_mean(
    values: Values, low: float, high: float, clusters: Values | None = None, alpha: float = ALPHA
) -> Estimate | None:
    if not len(values):
        return None
    levels, counts = np.unique(values, return_counts=True)
    weights = counts * effective_sample_fraction(values, clusters)
    interval = mean_interval(levels, weights, bounds=(low, high), confidence=1 - alpha)
    return Estimate(value=values.mean(), interval=interval, n=len(values))


def paired(
    changes: Values, clusters: Values | None = None, alpha: float = ALPHA
) -> Estimate | None:
    """Estimate the mean of paired differences that lie between -1 and 1."""
    if not np.isin(changes, (-1, 0, 1)).all():
        return bounded_mean(changes, -1, 1, clusters, alpha)
    gains, losses = int((changes > 0).sum()), int((changes < 0).sum())
    return share_difference(
        gains, losses, len(changes), alpha, effective_sample_fraction(changes, clusters)
    )


def mean(values: Values) -> Estimate | None:
    """Estimate an unbounded mean, with Student's interval."""
    if (n := len(values)) < 2:
        return None
    centre, half = values.mean(), stdtrit(n - 1, 1 - ALPHA / 2) * values.std(ddof=1) / math.sqrt(n)
    return Estimate(value=centre, interval=(centre - half, centre + half), n=n)


def share_difference(
    gains: int, losses: int, n: int, alpha: float = ALPHA, each: float = 1
) -> Estimate | None:
    """Estimate a paired difference of rates. It excludes 0 when McNemar's exact test rejects."""
    if not n:
        return None
    up, down, ties = (count * each for count in (gains, losses, n - gains - losses))
    interval = _lowest(up, down, ties, alpha / 2), -_lowest(down, up, ties, alpha / 2)
    return Estimate(value=(gains - losses) / n, interval=interval, n=n)


def _lowest(gains: float, losses: float, ties: float, tail: float) -> float:
    """Compute Gaffke's lower bound by integration, so that it needs no random draw."""
    moved, grid = gains + losses, (np.arange(512) + 0.5) / 512
    if gains == 0:
        return -float(betaincinv(losses + 1, ties, 1 - tail)) if ties else -1.0
    spans = betaincinv(moved + 1, ties, grid) if ties else np.ones(1)

    def below(gap: float) -> float:
        return float(betainc(gains, losses + 1, ((gap / spans + 1) / 2).clip(0, 1)).mean())

    return float(brentq(lambda gap: below(gap) - tail, -1, 1))


def claims_needed(gap: float, disagreement: float, alpha: float = ALPHA) -> int:
    """Return the number of pairs at which the exact test finds a true `gap` four times in five.

    Connor's 1987 formula, with a continuity correction.
    """
    gap, disagreement = abs(gap), max(disagreement, abs(gap))
    spread = (
        ndtri(1 - alpha / 2) * disagreement**0.5 + ndtri(POWER) * (disagreement - gap**2) ** 0.5
    )
    return math.ceil(float(spread / gap) ** 2 + 2 / gap)


def auroc(scores: Values, labels: Values, clusters: Values | None = None) -> Estimate | None:
    """Estimate AUROC with Newcombe's score interval, which has width even at a perfect ranking."""
    true, false = int(labels.sum()), int((~labels).sum())
    if not (true and false):
        return None
    of_true, of_false = _placements(scores, labels)
    area, influence = float(of_true.mean()), np.zeros(len(labels))
    influence[labels], influence[~labels] = (of_true - area) / true, (1 - of_false - area) / false
    each = effective_sample_fraction(influence, clusters)
    half, pairs = max((true + false) * each / 2 - 1, 0), true * false * each**2

    def outside(guess: float) -> float:
        shape = 1 + half * ((1 - guess) / (2 - guess) + guess / (1 + guess))
        return (guess - area) ** 2 - _Z**2 * guess * (1 - guess) * shape / pairs

    inner = min(max(area, 1e-12), 1 - 1e-12)
    interval = _root(outside, inner, 0.0), _root(outside, inner, 1.0)
    return Estimate(value=area, interval=interval, n=len(labels))


def auroc_difference(
    first: Values, second: Values, labels: Values, clusters: Values | None = None
) -> Estimate | None:
    """Combines the two intervals (Zou and Donner 2008) by DeLong's correlation between them."""
    one, other = auroc(first, labels, clusters), auroc(second, labels, clusters)
    if one is None or other is None:
        return None
    sides = zip(_placements(first, labels), _placements(second, labels), strict=True)
    covariance = np.sum([np.cov(a, b, ddof=0) / len(a) for a, b in sides], axis=0)
    scale = math.sqrt(covariance[0, 0] * covariance[1, 1])
    # Shrunk, since a few claims that happen to rank alike do not show that all would.
    correlation = covariance[0, 1] / scale * len(labels) / (len(labels) + 4) if scale > 1e-18 else 0

    def reach(end: int) -> float:
        a, b = abs(one.interval[end] - one.value), abs(other.interval[1 - end] - other.value)
        return math.sqrt(a**2 + b**2 - 2 * correlation * a * b)

    gap = one.value - other.value
    return Estimate(value=gap, interval=(max(gap - reach(0), -1), min(gap + reach(1), 1)), n=one.n)


def reliability(scores: Values, labels: Values) -> tuple[Bin, ...]:
    place = _bins(scores)
    return tuple(
        Bin(score=scores[place == index].mean(), true=true)
        for index in range(BINS)
        if (true := share(labels[place == index]))
    )


def calibration_error(scores: Values, labels: Values) -> Estimate | None:
    """Estimate the expected calibration error. Noise inflates it, so its interval reaches low."""
    if not (n := len(scores)):
        return None
    place = _bins(scores)
    gaps = np.bincount(place, labels - scores, BINS) / n
    # The estimate is off by no more than the noise in all bins together. One imagined miss in
    # each bin that was used keeps a clean record from looking certain.
    squares = np.bincount(place, (labels - scores) ** 2, BINS) + (
        np.bincount(place, None, BINS) > 0
    )
    noise = np.random.default_rng(0).normal(0, np.sqrt(squares) / n, (4000, BINS))
    error, reach = np.abs(gaps).sum(), np.quantile(np.abs(noise).sum(axis=1), 1 - ALPHA)
    return Estimate(value=error, interval=(max(error - reach, 0), min(error + reach, 1)), n=n)


def _bins(scores: Values) -> Values:
    return np.asarray(scores * BINS, int).clip(0, BINS - 1)


def _placements(scores: Values, labels: Values) -> tuple[Values, Values]:
    """For each true claim and each false one, the share of the other kind ranked below it."""

    def among(these: Values, others: Values) -> Values:
        others = np.sort(others)
        ranks = np.searchsorted(others, these, "left") + np.searchsorted(others, these, "right")
        return np.asarray(ranks / (2 * len(others)))

    return among(scores[labels], scores[~labels]), among(scores[~labels], scores[labels])


def _root(outside: Callable[[float], float], inner: float, end: float) -> float:
    return float(brentq(outside, inner, end)) if outside(end) > 0 else end
