"""Decide on a certified limit, and say what more evidence would take."""

import math
from bisect import bisect_left

from aiag.audit.intervals import clopper_pearson_upper
from aiag.audit.results import AuditGate
from aiag.audit.vote import MajorityVote

_MOST_ITEMS = 10**12


def gate(vote: MajorityVote, max_failure: float, votes: int | None) -> AuditGate:
    """A size that was never observed is judged by the confidence version of its ceiling."""
    votes = votes or vote.size
    limit = vote.certified if votes == vote.size else vote.ceilings(votes)["ceiling_certified"] or 1
    passed = limit <= max_failure

    def more_items(rate: float) -> int | None:
        def enough(more: int) -> bool:
            counts = vote.failures + math.ceil(more * rate), vote.items + more
            return clopper_pearson_upper(*counts, vote.confidence) <= max_failure

        if passed or votes != vote.size or not enough(_MOST_ITEMS):
            return None
        return bisect_left(range(_MOST_ITEMS), True, key=enough)

    return AuditGate(
        max_failure=max_failure,
        votes=votes,
        limit=limit,
        passed=passed,
        more_items=more_items(0),
        more_items_at_observed_rate=more_items(vote.observed),
    )
