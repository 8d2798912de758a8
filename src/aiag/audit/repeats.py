"""Slips, which come and go between draws, and gaps, which stay."""

import re
from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from aiag.audit.intervals import mean_interval, rate_fields
from aiag.audit.outcomes import UNSCORED, WRONG, Outcomes
from aiag.audit.results import ReasonOverlap, Repeats

_MOST_REASONS = 10  # Of one item; the comparisons grow with their square.


def repeats(outcomes: Outcomes, column: int) -> Repeats | None:
    """Split one agent's errors into slips and gaps, on items with two scored draws or more."""
    cells = outcomes.cells[:, :, column]
    draws = (cells != UNSCORED).sum(axis=0)
    repeated = draws > 1
    if not repeated.any():
        return None
    wrong = (cells == WRONG) & repeated
    erred = wrong.any(axis=0)
    gap = erred & (wrong.sum(axis=0) == draws)
    if outcomes.answers is not None:
        answers = np.where(wrong, outcomes.answers[:, :, column], -1)
        gap &= ((answers < 0) | (answers == answers.max(axis=0))).all(axis=0)
    slips, errors = int((erred & ~gap).sum()), int(erred.sum())

    def reason_overlap(items: NDArray[np.bool_]) -> ReasonOverlap | None:
        if outcomes.reasons is None:
            return None
        reasons = np.where(wrong, outcomes.reasons[:, :, column], -1)[:, items]
        return _reason_overlap(reasons.T.tolist(), outcomes.reason_texts)

    return Repeats(
        agent=outcomes.agents[column],
        items=int(repeated.sum()),
        draws=int(draws.max()),
        clean=int(repeated.sum()) - errors,
        slips=slips,
        gaps=errors - slips,
        **rate_fields("slip_share", slips, errors),
        slip_reasons=reason_overlap(erred & ~gap),
        gap_reasons=reason_overlap(gap),
    )


def _reason_overlap(items: list[list[int]], texts: Sequence[str]) -> ReasonOverlap | None:
    overlaps = []
    for codes in items:
        reasons = [set(re.findall(r"\w+", texts[code].casefold())) for code in codes if code >= 0]
        reasons = [words for words in reasons if words][:_MOST_REASONS]
        if len(reasons) > 1:
            overlaps.append(np.mean([len(a & b) / len(a | b) for a, b in combinations(reasons, 2)]))
    if not overlaps:
        return None
    return ReasonOverlap(
        items=len(overlaps), overlap=np.mean(overlaps), overlap_interval=mean_interval(overlaps)
    )
