"""The figures of a majority vote. Most depend only on how many members were wrong on each item."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aiag.audit.hypergeometric import hypergeometric_tail
from aiag.audit.intervals import (
    Floats,
    Interval,
    chunks,
    clopper_pearson,
    clopper_pearson_upper,
    mean_interval,
    rate_fields,
    statistic_interval,
)
from aiag.audit.outcomes import UNSCORED, WRONG, Cells
from aiag.audit.results import IfIndependent, OpenInterval, PanelSize, Plurality
from aiag.audit.worst_case import (
    cantelli_limit,
    chernoff,
    effective_votes,
    failure_rate,
    moment_features,
    worst_failure,
)
from aiag.records import R

Wrong = NDArray[np.bool_]  # A row for each item, a column for each member.

FEWEST_ITEMS = 30
FEWEST_ERRORS = 10


class MajorityVote:
    """The statistics of one vote. `record` copies its attributes to the fields of that name."""

    def __init__(self, cells: Cells, confidence: float = 0.95) -> None:
        self.size, self.confidence = cells.shape[1], confidence
        decided, shared = decisions(cells), (cells != UNSCORED).all(axis=1)
        self.items, self.failures = int((decided != UNSCORED).sum()), int((decided == WRONG).sum())
        self.wrong: Wrong = cells[shared] == WRONG
        self.failed = decided[shared] == WRONG
        self.scored_by_all = len(self.wrong)
        self.observed = self.failures / (self.items or math.nan)
        self.observed_interval = clopper_pearson(self.failures, self.items)
        self.certified = clopper_pearson_upper(self.failures, self.items, confidence)
        self.histogram = np.bincount(self.wrong.sum(axis=1, dtype=np.int16), None, self.size + 1)
        self.member_errors: NDArray[np.int64] = self.wrong.sum(axis=0)
        self.rates = self.member_errors / (self.scored_by_all or math.nan)
        self.shares = self.histogram / (self.scored_by_all or math.nan)
        self.features = moment_features(self.size)
        self.error_rate, self.both = map(float, self.shares @ self.features)
        self.error_rate_interval = mean_interval(self.features[:, 0], self.histogram)
        self.independent_shares = poisson_binomial(self.rates)
        self.independent = failure_rate(self.independent_shares)
        self.chernoff = chernoff(self.size, self.error_rate)
        self.with_errors = int((cells == WRONG).any(axis=1).sum())
        self.too_little_data = self.items < FEWEST_ITEMS or self.with_errors < FEWEST_ERRORS
        self.correlation = self.effective_votes = self.cantelli_limit = None
        self.correlation_interval = self.effective_votes_interval = None
        if self.size > 1 and 0 < self.error_rate < 1:
            self.correlation = float(correlation(np.array([self.error_rate, self.both])))
            self.effective_votes = effective_votes(self.size, self.correlation)
            self.cantelli_limit = cantelli_limit(self.error_rate, self.correlation)
            extremes = sorted({0, 1, self.size // 2, round(self.error_rate * self.size), self.size})
            self.correlation_interval = statistic_interval(
                self.features, self.histogram, extremes, correlation
            )
            self.effective_votes_interval = self._effective_votes_interval(
                *self.correlation_interval
            )

    def record(self, kind: type[R], **others: Any) -> R:
        figures = {name: getattr(self, name) for name in kind.model_fields.keys() - others}
        return kind(**figures, **others)

    def _effective_votes_interval(self, low: float, high: float) -> OpenInterval:
        fewest, most = (effective_votes(self.size, rho) for rho in (high, low))
        return fewest or 1.0, most

    @property
    def if_independent(self) -> IfIndependent | None:
        if self.correlation is None:
            return None
        samples = np.random.default_rng(0).multinomial(
            self.scored_by_all, self.independent_shares, 5000
        )
        means = samples @ self.features / self.scored_by_all
        # Tails of 2%, since the members' rates and these quantiles are both estimates.
        rho = tuple(np.quantile(correlation(means[means[:, 0] % 1 > 0]), [0.02, 0.98]))
        return IfIndependent(
            correlation_interval=rho, effective_votes_interval=self._effective_votes_interval(*rho)
        )

    @property
    def independent_interval(self) -> Interval:
        """Move all members' rates in proportion, to each end of the interval of their mean."""
        rates, mean = self.rates, self.error_rate
        low, high = self.error_rate_interval
        lower = rates * (low / mean if mean else 0)
        upper = 1 - (1 - rates) * ((1 - high) / (1 - mean) if mean < 1 else 0)
        return failure_rate(poisson_binomial(lower)), failure_rate(poisson_binomial(upper))

    @cached_property
    def region(self) -> tuple[Interval, Interval]:
        """Intervals for the error rate and for two members erring together, valid jointly."""
        each = (1 + self.confidence) / 2
        error, both = (mean_interval(f, self.histogram, confidence=each) for f in self.features.T)
        return error, both if self.size > 1 else (0.0, 1.0)

    def ceilings(self, size: int) -> dict[str, Any]:
        both = (self.both, self.both) if self.size > 1 else (0.0, 1.0)
        return {
            "ceiling": worst_failure(size, (self.error_rate, self.error_rate), both),
            "ceiling_certified": worst_failure(size, *self.region),
        }

    def by_size(self, extra: int | None = None) -> tuple[PanelSize, ...]:
        """Failure against panel size: odd sizes up to this one, thinned, and one `extra` size."""
        odd = range(1, self.size + 1, 2)
        sizes = {*odd[:10], *odd[:: -len(odd) // 20], self.size, extra or 1}
        return tuple(
            PanelSize(votes=size, **self.ceilings(size), **self.subpanels(size))
            for size in sorted(sizes)
        )

    def subpanels(self, size: int) -> dict[str, Any]:
        """The exact mean over all panels of this size that these members could form."""
        if size > self.size:
            return {}
        if size == self.size:
            exact = rate_fields("observed", self.failed.sum(), self.scored_by_all)
            return exact | {"independent": self.independent}
        fails = hypergeometric_tail((size + 1) // 2, self.size, np.arange(self.size + 1), size)
        return {
            "observed": fails @ self.shares,
            "observed_interval": mean_interval(fails, self.histogram),
            "independent": fails @ self.independent_shares,
        }


def decisions(cells: Cells) -> Cells:
    """Vote along the last axis, among those who scored, if at least half did. A tie fails."""
    scored, wrong = (each.sum(axis=-1, dtype=np.int16) for each in (cells >= 0, cells == WRONG))
    return np.where(2 * scored >= cells.shape[-1], 2 * wrong >= scored, UNSCORED).astype(np.int8)


def correlation(means: Floats) -> Floats:
    """Return rho from the error rate and the rate of two erring together, on the last axis."""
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
    parts = chunks(*wrong.shape)
    errors = np.concatenate([_plurality_errors(wrong[rows], answers[rows]) for rows in parts])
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
    """Return the paired difference in rates, `first` minus `second`, and its interval."""
    more, fewer = int((first & ~second).sum()), int((second & ~first).sum())
    counts = [fewer, len(first) - more - fewer, more]
    interval = mean_interval([-1, 0, 1], counts, bounds=(-1, 1), confidence=confidence)
    return (more - fewer) / (len(first) or math.nan), interval
