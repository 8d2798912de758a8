"""Verifiers of a stated probability.

The stochastic protocol's proof needs one promise of them: accept a statement within `close` of
the truth and reject one that is `far` from it or more, each with error at most `error`.
"""

import math
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass

Sample = Callable[[int], Awaitable[int]]
"""Draws that many bits from the oracle, and counts the ones."""

_CAP_SHARE = 1 / 20
_BATCH_GROWTH = 1 / 200


def samples(accuracy: float, failure: float) -> int:
    """Enough that a mean is off by `accuracy` with probability at most `failure` (Hoeffding)."""
    return math.ceil(math.log(2 / failure) / (2 * accuracy**2))


@dataclass(frozen=True)
class FixedVerifier:
    """The paper's: one large sample, and a threshold halfway between `close` and `far`."""

    close: float
    far: float
    error: float

    @property
    def most_samples(self) -> int:
        return samples((self.far - self.close) / 2, self.error)

    async def accepts(self, stated: float, sample: Sample) -> bool:
        return self.is_near(stated, await sample(self.most_samples) / self.most_samples)

    def is_near(self, stated: float, mean: float) -> bool:
        return abs(mean - stated) < (self.close + self.far) / 2


class SequentialVerifier(FixedVerifier):
    """Stops as soon as likelihood ratios settle it, and at a cap uses the fixed rule.

    By Ville's inequality, a ratio against a true hypothesis ever reaches 1/a with probability at
    most a. The cap takes a share of `error`, and `early` is the rest. A close statement can be
    rejected from above or below, so each side has a = early/2. A far one is accepted only after
    both sides have been ruled out, the true one too, so there each has a = early.

    On a gap between `close` and `far`, it can take more samples than the fixed verifier.
    """

    @property
    def most_samples(self) -> int:
        return samples((self.far - self.close) / 2, self.error * _CAP_SHARE)

    async def accepts(self, stated: float, sample: Sample) -> bool:
        not_close, not_far = self.ratios(stated)
        ones = drawn = 0
        for batch in self.batches():
            ones, drawn = ones + await sample(batch), drawn + batch
            if any(ratio.is_reached(ones, drawn) for ratio in not_close):
                return False
            not_far = [ratio for ratio in not_far if not ratio.is_reached(ones, drawn)]
            if not not_far:
                return True
        return self.is_near(stated, ones / drawn)

    def batches(self) -> Iterator[int]:
        """The samples between looks. They grow, since a look costs more than a late stop."""
        drawn, cap = 0, self.most_samples
        while drawn < cap:
            batch = min(1 + int(drawn * _BATCH_GROWTH), cap - drawn)
            drawn += batch
            yield batch

    def ratios(self, stated: float) -> tuple[list["Ratio"], list["Ratio"]]:
        """Those of which any one rejects, and those that together accept."""
        early = self.error * (1 - _CAP_SHARE)
        sides = ((True, stated), (False, 1 - stated))  # Is P(one) higher than stated? Is P(zero)?
        return (
            [self._not_close(bit, p, early / 2) for bit, p in sides if p + self.close < 1],
            [self._not_far(bit, p, early) for bit, p in sides if p + self.far < 1 + 1e-9],
        )

    def _not_close(self, bit: bool, stated: float, level: float) -> "Ratio":
        """Against P(bit) <= stated + close. It bets evenly on lies of every size."""
        edge, rivals, gap = stated + self.close, [], self.far - self.close
        while edge + gap < 1:
            rivals.append(edge + gap)
            gap *= 2
        rivals.append((edge + 1) / 2)
        return Ratio(bit, edge, [(1 / len(rivals), rival) for rival in rivals], level)

    def _not_far(self, bit: bool, stated: float, level: float) -> "Ratio":
        """Against P(bit) >= stated + far. It bets mostly on a statement that is nearly exact."""
        rivals = [(0.9, stated + 0.3 * self.close), (0.1, stated + self.close)]
        return Ratio(bit, stated + self.far, rivals, level)


class Ratio:
    """A mixture of likelihood ratios of `rivals` (weight, P(bit)) to P(bit) = `edge`.

    The rivals lie on one side of the edge, so it is a supermartingale on all of the other.
    """

    def __init__(
        self, bit: bool, edge: float, rivals: Sequence[tuple[float, float]], level: float
    ) -> None:
        def log_miss(p: float) -> float:
            return math.log(max(1 - p, 1e-300))  # Near enough to minus infinity, and never NaN.

        self.bit, self.level = bit, level
        self._terms = [
            (math.log(weight * level), math.log(rival / edge), log_miss(rival) - log_miss(edge))
            for weight, rival in rivals
        ]

    def is_reached(self, ones: int, drawn: int) -> bool:
        hits = ones if self.bit else drawn - ones
        logs = [start + hits * hit + (drawn - hits) * miss for start, hit, miss in self._terms]
        return max(logs) >= 0 or sum(map(math.exp, logs)) >= 1
