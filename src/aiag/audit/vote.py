"""The figures of a majority vote. Most depend only on how many members were wrong on each item."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aiag.audit.intervals import (
    Floats,
    Interval,
    clopper_pearson,
    clopper_pearson_upper,
    mean_interval,
    statistic_interval,
)
from aiag.audit.overlap import overlap_at_least
from aiag.audit.results import Majority, PanelSize, Plurality, Slice
from aiag.audit.worst_case import (
    cantelli_limit,
    chernoff,
    effective_votes,
    failure_rate,
    moment_features,
    worst_distribution,
)

Wrong = NDArray[np.bool_]  # A row for each item, a column for each member.

FEWEST_ITEMS = 30
FEWEST_ERRORS = 10
_CHUNK_CELLS = 1 << 20


class Vote:
    def __init__(self, wrong: Wrong, confidence: float = 0.95) -> None:
        self.items, self.size = wrong.shape
        self.confidence = confidence
        wrong_members = wrong.sum(axis=1, dtype=np.int16)
        self.failed: NDArray[np.bool_] = 2 * wrong_members >= self.size
        self.failures = int(self.failed.sum())
        self.histogram = np.bincount(wrong_members, minlength=self.size + 1)
        self.member_errors: NDArray[np.int64] = wrong.sum(axis=0)
        self.features = moment_features(self.size)
        self.error, self.both = map(float, self.histogram @ self.features / self.items)
        self.error_interval = mean_interval(self.features[:, 0], self.histogram)
        self.defined = self.size > 1 and 0 < self.error < 1
        self.correlation = (
            float(correlation(np.array([self.error, self.both]))) if self.defined else None
        )
        self.alone = poisson_binomial(self.member_errors / self.items)
        items_with_errors = self.items - int(self.histogram[0])
        self.too_little_data = self.items < FEWEST_ITEMS or items_with_errors < FEWEST_ERRORS

    def correlation_interval(self) -> Interval | None:
        if not self.defined:
            return None
        extremes = sorted({0, 1, self.size // 2, round(self.error * self.size), self.size})
        return statistic_interval(self.features, self.histogram, extremes, correlation)

    def effective_votes(self, rho: float | None) -> float | None:
        return None if rho is None else effective_votes(self.size, rho)

    def correlation_if_independent(self) -> Interval | None:
        """The range in which 95% of samples of this size would put members that erred alone."""
        if not self.defined:
            return None
        samples = np.random.default_rng(0).multinomial(self.items, self.alone, 2000)
        means = samples @ self.features / self.items
        low, high = np.quantile(correlation(means[means[:, 0] % 1 > 0]), [0.025, 0.975])
        return float(low), float(high)

    def independent_interval(self) -> Interval:
        """The members' rates move together, to either end of their mean's interval."""
        rates, (low, high) = self.member_errors / self.items, self.error_interval
        lower = rates * (low / self.error if self.error else 0)
        upper = 1 - (1 - rates) * ((1 - high) / (1 - self.error) if self.error < 1 else 0)
        return failure_rate(poisson_binomial(lower)), failure_rate(poisson_binomial(upper))

    @cached_property
    def region(self) -> tuple[Interval, Interval]:
        """Intervals for the error rate and for two members erring together, valid jointly."""
        each = (1 + self.confidence) / 2
        error, both = (mean_interval(f, self.histogram, confidence=each) for f in self.features.T)
        return error, both if self.size > 1 else (0.0, 1.0)

    def ceiling(self, size: int) -> float | None:
        both = (self.both, self.both) if self.size > 1 else (0.0, 1.0)
        return worst_failure(size, (self.error, self.error), both)

    def majority(self) -> Majority:
        ceiling, limit = self.ceiling(self.size), worst_failure(self.size, *self.region)
        assert ceiling is not None and limit is not None  # The sample itself is one solution.
        rho = self.correlation
        return Majority(
            failures=self.failures,
            observed=self.failures / self.items,
            observed_interval=clopper_pearson(self.failures, self.items),
            independent=failure_rate(self.alone),
            independent_interval=self.independent_interval(),
            chernoff=chernoff(self.size, self.error),
            ceiling=ceiling,
            ceiling_certified=limit,
            cantelli_limit=None if rho is None else cantelli_limit(self.error, rho),
            certified=clopper_pearson_upper(self.failures, self.items, self.confidence),
        )

    def slice(self, name: str, agents: tuple[str, ...] = ()) -> Slice:
        interval = self.correlation_interval()
        return Slice(
            name=name,
            agents=agents,
            items=self.items,
            error_rate=self.error,
            error_rate_interval=self.error_interval,
            correlation=self.correlation,
            correlation_interval=interval,
            effective_votes=self.effective_votes(self.correlation),
            effective_votes_interval=self.effective_votes_interval(interval),
            failures=self.failures,
            observed=self.failures / self.items,
            observed_interval=clopper_pearson(self.failures, self.items),
            independent=failure_rate(self.alone),
            independent_interval=self.independent_interval(),
            certified=clopper_pearson_upper(self.failures, self.items, self.confidence),
            too_little_data=self.too_little_data,
        )

    def effective_votes_interval(self, rho: Interval | None) -> tuple[float, float | None] | None:
        if rho is None:
            return None
        return self.effective_votes(rho[1]) or 1.0, self.effective_votes(rho[0])

    def by_size(self, extra: int | None = None) -> tuple[PanelSize, ...]:
        """Failure against panel size: odd sizes up to this one, thinned, and one `extra` size."""
        odd = range(1, self.size + 1, 2)
        sizes = {*odd[:10], *odd[:: -len(odd) // 20], self.size, extra or 1}
        return tuple(
            PanelSize(
                votes=size,
                ceiling=self.ceiling(size),
                ceiling_certified=worst_failure(size, *self.region),
                **(self.smaller(size) if size <= self.size else {}),
            )
            for size in sorted(sizes)
        )

    def smaller(self, size: int) -> dict[str, Any]:
        """The exact mean over all panels of this size that these members could form."""
        fails = overlap_at_least((size + 1) // 2, self.size, np.arange(self.size + 1), size)
        return {
            "observed": fails @ self.histogram / self.items,
            "observed_interval": mean_interval(fails, self.histogram),
            "independent": fails @ self.alone,
        }


def worst_failure(size: int, error: Interval, both: Interval) -> float | None:
    """None where no panel of this size can have these moments."""
    shares = worst_distribution(size, error, both)
    return None if shares is None else failure_rate(shares)


def correlation(means: Floats) -> Floats:
    """From the error rate and the rate of two members erring together, along the last axis."""
    error, both = means[..., 0], means[..., 1]
    return np.minimum((both - error**2) / np.maximum(error * (1 - error), 1e-300), 1)


def poisson_binomial(rates: Floats) -> Floats:
    """The distribution of the number of wrong members, if each erred alone."""
    shares: Floats = np.ones(1)
    for rate in rates:
        shares = np.convolve(shares, [1 - rate, rate])
    return shares


def plurality(wrong: Wrong, answers: NDArray[np.int32]) -> Plurality:
    """The most common answer wins, and ties are drawn at random. Empty answers cast no vote."""
    step = max(_CHUNK_CELLS // wrong.shape[1], 1)
    chunks = (slice(start, start + step) for start in range(0, len(wrong), step))
    errors = np.concatenate([_plurality_errors(wrong[rows], answers[rows]) for rows in chunks])
    return Plurality(observed=errors.mean(), observed_interval=mean_interval(errors))


def _plurality_errors(wrong: Wrong, answers: NDArray[np.int32]) -> Floats:
    right = (~wrong).sum(axis=1)
    ballots = np.sort(np.where(wrong, answers, -1), axis=1).T.copy()
    bloc = (ballots >= 0).astype(np.int16)  # Grows to each wrong answer's number of votes.
    for row in range(1, len(ballots)):
        bloc[row] *= 1 + bloc[row - 1] * (ballots[row] == ballots[row - 1])
    most = bloc.max(axis=0)
    rivals = (bloc == most).sum(axis=0)
    return np.where(
        right > most, 0, np.where((right == most) & (right > 0), rivals / (rivals + 1), 1)
    )


def difference(
    first: NDArray[np.bool_], second: NDArray[np.bool_], confidence: float = 0.95
) -> tuple[float, Interval]:
    """How much more often `first` holds than `second`, on the same items."""
    more, fewer = int((first & ~second).sum()), int((second & ~first).sum())
    counts = [fewer, len(first) - more - fewer, more]
    return (more - fewer) / len(first), mean_interval(
        [-1, 0, 1], counts, bounds=(-1, 1), confidence=confidence
    )
