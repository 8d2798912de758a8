"""Does the second agent miss what the first one missed?"""

from collections.abc import Sequence
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from aiag.audit.intervals import Floats, Interval, chunks, clopper_pearson, rate_fields, wilson
from aiag.audit.overlap import overlap_at_least
from aiag.audit.results import Pair
from aiag.audit.vote import FEWEST_ERRORS, Wrong
from aiag.audit.worst_case import ROUNDING

_DRAWS = 1000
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
    fisher_p = overlap_at_least(shared, items, missed[first], missed[second])
    figures = np.zeros((size, size, 4))
    figures[first, second] = np.column_stack([fisher_p, _phi(*1.0 * tables), _phi_ends(tables)])
    figures[second, first] = figures[first, second]
    marginal = [rate_fields("marginal_miss", count, items) for count in missed]
    counts, rows = both.tolist(), figures.tolist()

    def pair(a: int, b: int) -> Pair:
        fisher_p, phi, low, high = rows[a][b]
        trials, together = counts[a][a], counts[a][b]
        defined = 0 < trials < items and 0 < counts[b][b] < items
        return Pair(
            first=names[a],
            second=names[b],
            first_missed=trials,
            both_missed=together,
            conditional_miss=together / trials if trials else None,
            conditional_miss_interval=conditional_interval(together, trials) if trials else None,
            **marginal[b],
            correlation=phi if defined else None,
            correlation_interval=(min(low, phi), max(high, phi)) if defined else None,
            fisher_p=fisher_p,
            too_little_data=trials < FEWEST_ERRORS,
        )

    return tuple(pair(a, b) for a, b in permutations(range(size), 2))


def conditional_interval(count: int, trials: int) -> Interval:
    """Wilson's interval, except at the edges where it covers too rarely: there the exact one."""
    low, high = wilson(count, trials)
    exact_low, exact_high = clopper_pearson(count, trials)
    if trials < _FEWEST_FOR_WILSON:
        return exact_low, exact_high
    near_all = trials - count <= 3 and trials >= FEWEST_ERRORS
    return exact_low if count <= 3 else low, exact_high if near_all else high


def _both_wrong(wrong: Wrong) -> NDArray[np.int64]:
    # Blocks keep the counts exact in single precision.
    blocks = (wrong[rows].astype(np.float32) for rows in chunks(len(wrong), wrong.shape[1]))
    return np.asarray(sum((block.T @ block).astype(np.int64) for block in blocks))


def _phi(both: Floats, first: Floats, second: Floats, neither: Floats) -> Floats:
    margins = (both + first) * (second + neither) * (both + second) * (first + neither)
    phi: Floats = (both * neither - first * second) / np.sqrt(np.maximum(margins, ROUNDING))
    return phi


def _phi_ends(tables: NDArray[np.int64]) -> Floats:
    """As `mean_interval`: one imagined item on which the two agree, or one on which they differ."""
    rng = np.random.default_rng(0)
    extra = rng.standard_exponential(_DRAWS)
    ends = np.zeros((tables.shape[1], 2))
    for rows in chunks(len(ends), 16 * _DRAWS):
        chunk = tables[:, rows, None]
        both, first, second, none = rng.standard_gamma(chunk, (*chunk.shape[:2], _DRAWS))
        apart = _phi(both, first + extra, second, none), _phi(both, first, second + extra, none)
        alike = _phi(both + extra, first, second, none), _phi(both, first, second, none + extra)
        ends[rows, 0] = np.quantile(np.minimum(*apart), 0.025, axis=1)
        ends[rows, 1] = np.quantile(np.maximum(*alike), 0.975, axis=1)
    return ends
