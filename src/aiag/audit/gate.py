"""Decide on a certified limit, and say what more evidence would take."""

import math
from bisect import bisect_left
from collections.abc import Callable

from aiag.audit.intervals import clopper_pearson_upper
from aiag.audit.results import Gate
from aiag.audit.vote import Vote, worst_failure

_MOST_ITEMS = 10**12


def gate(vote: Vote, max_failure: float, votes: int | None) -> Gate:
    """A size that was never observed is judged by the confidence version of its ceiling."""
    if votes is not None and votes != vote.size:
        limit = worst_failure(votes, *vote.region)
        limit = 1.0 if limit is None else limit
        return Gate(max_failure=max_failure, votes=votes, limit=limit, passed=limit <= max_failure)

    def limit_after(more: int, rate: float) -> float:
        failures = vote.failures + math.ceil(more * rate)
        return clopper_pearson_upper(failures, vote.items + more, vote.confidence)

    limit, observed = limit_after(0, 0), vote.failures / vote.items
    if limit <= max_failure:
        return Gate(max_failure=max_failure, votes=vote.size, limit=limit, passed=True)
    return Gate(
        max_failure=max_failure,
        votes=vote.size,
        limit=limit,
        passed=False,
        more_items=_fewest(lambda more: limit_after(more, 0) <= max_failure),
        more_items_at_observed_rate=_fewest(lambda n: limit_after(n, observed) <= max_failure),
    )


def _fewest(enough: Callable[[int], bool]) -> int | None:
    return bisect_left(range(_MOST_ITEMS), True, key=enough) if enough(_MOST_ITEMS) else None
