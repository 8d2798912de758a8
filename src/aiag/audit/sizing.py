"""The smallest panel whose worst case meets a target."""

from bisect import bisect_left

import numpy as np

from aiag.audit.intervals import check_share
from aiag.audit.worst_case import (
    ROUNDING,
    Ceiling,
    both_wrong,
    ceiling,
    independent_failure,
    least_correlation,
)
from aiag.records import Record

# An even panel is never better than itself less one member, since a tie fails.
_SIZES = range(1, 10_002, 2)


class SmallestPanel(Record):
    """The fewest `votes` whose ceiling meets `target`, and the figures of that `panel`.

    Where none was found, `panel` is the better of one member and the largest size searched, and
    `impossible` says whether larger ones fail too.
    """

    target: float
    votes: int | None
    panel: Ceiling
    independent_votes: int | None
    searched_up_to: int
    impossible: bool


def smallest_panel(target: float, error: float, correlation: float) -> SmallestPanel:
    """The smallest panel whose worst case is within `target`, or the finding that none is."""
    check_share("target", target, open_ends=True)
    alone = ceiling(1, error, correlation)
    limit = target * (1 + ROUNDING)
    sizes = [n for n in _SIZES if least_correlation(n, error) <= correlation + ROUNDING]
    hopeless = error >= 0.5 and correlation >= 0  # Such a vote can always fail as often as one.
    # The ceiling is not monotone in the size, so every size is tried.
    panels = (
        ceiling(n, error, correlation)
        for n in sizes
        if n == 1 or not (hopeless or _attack_beats(n, error, correlation, limit))
    )
    found = next((panel for panel in panels if panel.meets(target)), None)
    if correlation < 0:
        larger_fail = 1 - 1 / correlation <= _SIZES[-1]  # No larger panel exists.
    else:
        larger_fail = hopeless or _floor_of_larger_panels(error, correlation) > limit
    index = bisect_left(_SIZES, True, key=lambda n: independent_failure(n, error) <= limit)
    independent_votes = _SIZES[index] if index < len(_SIZES) else None
    return SmallestPanel(
        target=target,
        votes=found.votes if found else None,
        panel=found or min(alone, ceiling(sizes[-1], error, correlation), key=lambda c: c.ceiling),
        independent_votes=1 if error <= limit else independent_votes,
        searched_up_to=sizes[-1],
        impossible=not found and larger_fail,
    )


def _floor_of_larger_panels(error: float, correlation: float) -> float:
    """The worst case of an endless panel that needs as large a majority as the largest searched."""
    majority = 0.5 + 0.5 / _SIZES[-1]
    variance = correlation * error * (1 - error)
    if variance <= error * (majority - error):
        return variance / (variance + (majority - error) ** 2)
    return error + (error - both_wrong(error, correlation)) / majority


def _attack_beats(votes: int, error: float, correlation: float, limit: float) -> bool:
    """Whether a simple attack already fails more than `limit`, which spares a linear program."""
    mean = votes * error
    square = mean + votes * (votes - 1) * both_wrong(error, correlation)
    needed = (votes + 1) // 2
    # Each attack puts all items on three counts of wrong members; the moments fix their shares.
    low = np.arange(votes)
    counts = np.hstack(
        [[low, low + 1, np.full_like(low, needed)], [[0, needed - 1], [needed] * 2, [votes] * 2]]
    )
    second, third = np.roll(counts, 1, axis=0), np.roll(counts, 2, axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = (square - (second + third) * mean + second * third) / (
            (counts - second) * (counts - third)
        )
    possible = (np.isfinite(shares) & (shares >= -1e-12)).all(axis=0)
    return bool((np.where(counts >= needed, shares, 0)[:, possible].sum(axis=0) > limit).any())
