"""Does the second agent miss what the first one missed?"""

from collections.abc import Sequence
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from aiag.audit.hypergeometric import hypergeometric_tail
from aiag.audit.intervals import Floats, chunks, rate_fields
from aiag.audit.results import Pair
from aiag.audit.vote import FEWEST_ERRORS, Wrong
from aiag.audit.worst_case import ROUNDING

_DRAWS = 1000


def pairs(wrong: Wrong, names: Sequence[str]) -> tuple[Pair, ...]:
    """Every ordered pair, since the conditional miss rate has a direction."""
    items, size = wrong.shape
    both = _both_wrong(wrong)
    missed = both.diagonal()
    first, second = np.triu_indices(size, 1)
    shared = both[first, second]
    only_first, only_second = missed[first] - shared, missed[second] - shared
    tables = np.array([shared, only_first, only_second, items - missed[first] - only_second])
    fisher_p = hypergeometric_tail(shared, items, missed[first], missed[second])
    figures = np.zeros((size, size, 4))
    figures[first, second] = np.column_stack(
        [fisher_p, _phi(*1.0 * tables), _phi_intervals(tables)]
    )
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
            **rate_fields("conditional_miss", together, trials),
            **marginal[b],
            correlation=phi if defined else None,
            correlation_interval=(min(low, phi), max(high, phi)) if defined else None,
            fisher_p=fisher_p,
            too_little_data=trials < FEWEST_ERRORS,
        )

    return tuple(pair(a, b) for a, b in permutations(range(size), 2))


def _both_wrong(wrong: Wrong) -> NDArray[np.int64]:
    # Blocks keep the counts exact in single precision.
    blocks = (wrong[rows].astype(np.float32) for rows in chunks(len(wrong), wrong.shape[1]))
    return np.asarray(sum((block.T @ block).astype(np.int64) for block in blocks))


def _phi(both: Floats, first: Floats, second: Floats, neither: Floats) -> Floats:
    margins = (both + first) * (second + neither) * (both + second) * (first + neither)
    phi: Floats = (both * neither - first * second) / np.sqrt(np.maximum(margins, ROUNDING))
    return phi


def _phi_intervals(tables: NDArray[np.int64]) -> Floats:
    """Intervals for phi, by a Bayesian bootstrap with imagined items against either end.

    Both cells of a diagonal get one. With one alone, a single shared miss would rule out 0.
    """
    rng = np.random.default_rng(0)
    extra, other = rng.standard_exponential((2, _DRAWS))
    ends = np.zeros((tables.shape[1], 2))
    for rows in chunks(len(ends), 16 * _DRAWS):
        chunk = tables[:, rows, None]
        both, first, second, none = rng.standard_gamma(chunk, (*chunk.shape[:2], _DRAWS))
        apart = _phi(both, first + extra, second + other, none)
        alike = _phi(both + extra, first, second, none + other)
        ends[rows] = np.column_stack([np.quantile(apart, 0.025, 1), np.quantile(alike, 0.975, 1)])
    return ends
