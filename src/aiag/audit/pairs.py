"""Does the second agent miss what the first one missed?"""

from collections.abc import Sequence
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from aiag.audit.intervals import Floats, Interval, clopper_pearson, wilson
from aiag.audit.overlap import overlap_at_least
from aiag.audit.results import Pair
from aiag.audit.vote import FEWEST_ERRORS, Wrong
from aiag.audit.worst_case import ROUNDING

_CHUNK_CELLS = 1 << 20
_DRAWS = 1000
_PAIRS_AT_ONCE = 64
_FEWEST_FOR_WILSON = 7


def pairs(wrong: Wrong, names: Sequence[str]) -> tuple[Pair, ...]:
    """Every ordered pair, since the conditional miss rate has a direction."""
    items, size = wrong.shape
    both = _both_wrong(wrong)
    missed = both.diagonal()
    first, second = np.triu_indices(size, 1)
    shared = both[first, second]
    only_first, only_second = missed[first] - shared, missed[second] - shared
    tables = np.array([shared, only_first, only_second, items - missed[first] - only_second])
    figures = np.zeros((size, size, 4))
    figures[first, second] = figures[second, first] = np.column_stack(
        [
            overlap_at_least(shared, items, missed[first], missed[second]),
            _phi(*tables.astype(float)),
            _phi_intervals(tables),
        ]
    )
    marginal = [clopper_pearson(count, items) for count in missed]
    counts, rows, found = both.tolist(), figures.tolist(), []
    for a, b in permutations(range(size), 2):
        fisher_p, phi, low, high = rows[a][b]
        trials, together = counts[a][a], counts[a][b]
        defined = 0 < trials < items and 0 < counts[b][b] < items
        found.append(
            Pair(
                first=names[a],
                second=names[b],
                first_missed=trials,
                both_missed=together,
                conditional_miss=together / trials if trials else None,
                conditional_miss_interval=conditional_interval(together, trials)
                if trials
                else None,
                marginal_miss=counts[b][b] / items,
                marginal_miss_interval=marginal[b],
                correlation=phi if defined else None,
                correlation_interval=(min(low, phi), max(high, phi)) if defined else None,
                fisher_p=fisher_p,
                too_little_data=trials < FEWEST_ERRORS,
            )
        )
    return tuple(found)


def conditional_interval(count: int, trials: int) -> Interval:
    """Wilson's interval, except at the edges where it covers too rarely: there the exact one."""
    low, high = wilson(count, trials)
    exact_low, exact_high = clopper_pearson(count, trials)
    if trials < _FEWEST_FOR_WILSON:
        return exact_low, exact_high
    near_all = trials - count <= 3 and trials >= FEWEST_ERRORS
    return exact_low if count <= 3 else low, exact_high if near_all else high


def _both_wrong(wrong: Wrong) -> NDArray[np.int64]:
    size = wrong.shape[1]
    both = np.zeros((size, size), np.int64)
    step = _CHUNK_CELLS // size  # Also keeps the counts exact in single precision.
    for start in range(0, len(wrong), step):
        block = wrong[start : start + step].astype(np.float32)
        both += (block.T @ block).astype(np.int64)
    return both


def _phi(both: Floats, first: Floats, second: Floats, neither: Floats) -> Floats:
    margins = (both + first) * (second + neither) * (both + second) * (first + neither)
    phi: Floats = (both * neither - first * second) / np.sqrt(np.maximum(margins, ROUNDING))
    return phi


def _phi_intervals(tables: NDArray[np.int64]) -> Floats:
    """As `mean_interval`: one imagined item on which the two agree, or one on which they differ."""
    rng = np.random.default_rng(0)
    extra = rng.standard_exponential(_DRAWS)
    ends = np.zeros((tables.shape[1], 2))
    for start in range(0, len(ends), _PAIRS_AT_ONCE):
        chunk = tables[:, start : start + _PAIRS_AT_ONCE, None]
        both, first, second, neither = rng.standard_gamma(chunk, (*chunk.shape[:2], _DRAWS))
        low = np.minimum(
            _phi(both, first + extra, second, neither), _phi(both, first, second + extra, neither)
        )
        high = np.maximum(
            _phi(both + extra, first, second, neither), _phi(both, first, second, neither + extra)
        )
        ends[start : start + _PAIRS_AT_ONCE] = np.column_stack(
            [np.quantile(low, 0.025, axis=1), np.quantile(high, 0.975, axis=1)]
        )
    return ends
