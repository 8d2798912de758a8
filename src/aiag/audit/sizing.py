"""The smallest panel whose worst case meets a target."""

from bisect import bisect_left

import numpy as np
from numpy.typing import NDArray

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
    beaten = hopeless | _attack_beats(np.array(sizes), error, correlation, limit)
    panels = (
        ceiling(n, error, correlation)
        for n, lost in zip(sizes, beaten, strict=True)
        if n == 1 or not lost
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


def _attack_beats(
    votes: NDArray[np.int64], error: float, correlation: float, limit: float
) -> NDArray[np.bool_]:
    """At which sizes a simple attack already fails more than `limit`, sparing a linear program."""
    mean = votes * error
    square = mean + votes * (votes - 1) * both_wrong(error, correlation)
    needed, none = (votes + 1) // 2, np.zeros_like(votes)
    with np.errstate(divide="ignore", invalid="ignore"):
        # Each attack puts all items on three counts of wrong members; the moments fix their shares.
        # Beside a bare majority, only one pair of neighbouring counts can have those moments.
        low = np.floor((square - needed * mean) / (mean - needed)).clip(0, votes - 1)
        counts = np.array(
            [[low, none, needed - 1], [low + 1, needed, needed], [needed, votes, votes]]
        )
        second, third = np.roll(counts, 1, axis=0), np.roll(counts, 2, axis=0)
        shares = (square - (second + third) * mean + second * third) / (
            (counts - second) * (counts - third)
        )
    possible = (np.isfinite(shares) & (shares >= -1e-12)).all(axis=0)
    failures = np.where(possible & (counts >= needed), shares, 0).sum(axis=0)
    return np.asarray((failures > limit).any(axis=0))
