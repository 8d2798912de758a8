"""Test a population's total by betting, on draws without replacement.

The hypothesis is that `size` values from 0 to 1 sum to at most `allowed`. If it holds, the next
draw has a mean of at most (allowed - seen so far) / (values left). A gambler who stakes a fixed
share of their wealth on that draw, at those odds, cannot expect to gain, so by Ville's inequality
they ever multiply their wealth by 1/risk with a chance of at most `risk`. Their wealth is the
evidence against the hypothesis (Waudby-Smith and Ramdas, arXiv:2010.09686).

Evidence never falls when a value rises or `allowed` falls. So a value that is unknown can safely
be entered as 0, and the totals that are rejected form an interval.
"""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def stakes_for(chance: float, odds_factors: Sequence[float]) -> Floats:
    """Return the best stake for each guess that the true odds are a factor above `chance`'s."""
    excess: Floats = (np.array(odds_factors) - 1) * chance
    return excess / (1 + excess)


def null_means(values: NDArray[Any], allowed: float, size: int) -> Floats:
    """Return the most that each draw can average, if the population sums to at most `allowed`."""
    seen = np.cumsum(values) - values
    means: Floats = ((allowed - seen) / (size - np.arange(len(values)))).clip(1e-12, 1)
    return means


def evidence(values: NDArray[Any], allowed: float, size: int, stakes: Floats) -> Floats:
    """Return the wealth after 0, 1, 2... draws, of a gambler who splits 1 evenly among `stakes`.

    It is infinite once the values seen exceed `allowed`, since the hypothesis is then false.
    """
    gains = values / null_means(values, allowed, size) - 1
    with np.errstate(over="ignore", under="ignore"):
        wealth = np.cumprod(1 + stakes[:, None] * gains, axis=1).mean(axis=0)
    is_false = np.cumsum(np.append(0, values)) > allowed
    return np.where(is_false, np.inf, np.append(1, wealth))


def lower_limit(values: NDArray[Any], size: int, stakes: Floats, risk: float) -> int:
    """Return the least whole total that the draws have never rejected.

    With a chance of 1 - `risk`, the true total is at least this after every draw.
    """

    def stands(total: int) -> bool:
        return bool(evidence(values, total, size, stakes).max() < 1 / risk)

    return bisect_left(range(size), True, key=stands)
