"""The hypergeometric tail. scipy.stats has it, but takes longer to import than an audit runs."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

from aiag.audit.intervals import Floats, chunks


def hypergeometric_tail(
    shared: ArrayLike, total: int, first: ArrayLike, second: ArrayLike
) -> Floats:
    """The chance that random subsets of sizes `first` and `second` have `shared` or more in common.

    Each argument but `total`, the size of the whole set, is a number or a flat array.
    """
    cases = np.column_stack(np.broadcast_arrays(shared, first, second)).astype(np.int64)
    # A standard deviation is at most about sqrt(total) / 4, and terms past ten of them vanish.
    steps = np.arange(int(2.5 * total**0.5) + 30)
    log_factorial = gammaln(np.arange(1, total + 2))
    chances = np.zeros(len(cases))
    for rows in chunks(len(cases), 4 * len(steps)):
        least, a, b = cases[rows].T[:, :, None]
        upwards = least * total > a * b  # Sum the side that leads away from the mean.
        both = np.where(upwards, least + steps, least - 1 - steps)
        table = np.array([both, a - both, b - both, total - a - b + both])
        margins = log_factorial[np.array([a, total - a, b, total - b])].sum(axis=0)
        logs = margins - log_factorial[total] - log_factorial.take(table, mode="clip").sum(axis=0)
        side = np.exp(np.where((table >= 0).all(axis=0), logs, -np.inf)).sum(axis=1)
        chances[rows] = np.where(upwards[:, 0], side, 1 - side)
    return chances.clip(0, 1)
