"""Which row the judge reads next, and when it has read enough.

The seed shuffles the rows once. That gives two queues, each in uniformly random order whatever
the players did: all rows, and the rows that the skeptic disputes. Three bets read them:

    upholds   all rows        "more than `allowed` are wrong" is false    risk 5%
    refutes   all rows        "at most `allowed` are wrong" is false      risk 4%
    refutes   disputed rows   the same, among these rows alone            risk 1%

Each risk bounds the chance that its bet ever wins, anywhere along its queue. So the guarantee
holds however the queues take turns and wherever the reading stops or resumes, and `_turns` is
free to aim at few rulings. A row with no ruling loses every bet, and giving it one later only
adds evidence that the bound already covers.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import rel_entr

from aiag.verify.betting import Floats, evidence, lower_limit, null_means, stakes_for

Verdict = Literal["upheld", "refuted", "undecided"]
Rows = NDArray[np.int64]
Flags = NDArray[np.bool_]

RISK = 0.05
RIGHT, WRONG, UNRULED = 0, 1, 2

_SKEPTIC_RISK = 0.01
# By how much each bet guesses that the truth beats the tolerance. Three of the guesses that
# uphold are "no row is wrong", which keeps right labels near the least possible cost.
_UPHOLD_ODDS = (1.3, 1.7, 2.5, 5, 20, 1000, 1000, 1000)
_REFUTE_ODDS = (1.25, 1.5, 2, 3, 5, 10)
_SKEPTIC_ODDS = (1.5, 2, 3, 5, 30)

_FREE_PICKS = 6  # Disputed rows that are read early, however badly the skeptic does.
_PICKS_PER_RANDOM_ROW = 4
_PATIENCE = 5  # Follow the skeptic while it should win within _PATIENCE / tolerance rulings.


@dataclass(frozen=True)
class Trace:
    """The rows read, in order, up to a verdict or the limit."""

    verdict: Verdict
    rows: Rows
    picked: Flags
    """Whether each row was read early, because the skeptic disputes it."""
    evidence_for: Floats
    evidence_against: Floats
    """Before any row, and after each. Either decides when it reaches 1 / RISK."""


class SequentialTest:
    """Tests whether at most `allowed` rows are wrong. `disputed` has a flag for each row."""

    def __init__(self, disputed: Flags, allowed: int, seed: int) -> None:
        self.size, self.allowed, self.disputed = len(disputed), allowed, disputed
        # Unlike Generator, RandomState shuffles alike in every version of NumPy.
        self.order: Rows = np.random.RandomState(np.random.PCG64(seed)).permutation(self.size)
        self._disputed_places = np.flatnonzero(disputed[self.order])
        self._disputes = len(self._disputed_places)
        # Fewer disputes could not refute even if all were right, and more select too little.
        self.uses_skeptic = 0 <= allowed < self._disputes <= (self.size + allowed) / 2
        self._refute_risk = RISK - _SKEPTIC_RISK * self.uses_skeptic

        self._tolerance = (max(allowed, 0) + 0.5) / (self.size + 1)
        self._uphold_stakes = stakes_for(1 - self._tolerance, _UPHOLD_ODDS)
        self._refute_stakes = stakes_for(self._tolerance, _REFUTE_ODDS)
        self._skeptic_stakes = stakes_for(
            (max(allowed, 0) + 0.5) / (self._disputes + 1), _SKEPTIC_ODDS
        )

    def trace(self, outcomes: NDArray[Any], limit: int) -> Trace:
        """Read at most `limit` rows, given each row's outcome: RIGHT, WRONG or UNRULED.

        Which row comes next depends only on the outcomes of those before it. So with RIGHT for
        every row not yet read, the trace shows what is still needed if the judge goes on agreeing.
        """
        drawn = outcomes[self.order[:limit]]
        most_right = self.size - self.allowed - 1
        upholds = evidence(drawn == RIGHT, most_right, self.size, self._uphold_stakes)
        refutes = evidence(drawn == WRONG, self.allowed, self.size, self._refute_stakes)

        picks = self._disputed_places[: limit * self.uses_skeptic]
        hits = outcomes[self.order[picks]] == WRONG
        skeptic = evidence(hits, self.allowed, self._disputes, self._skeptic_stakes)
        places = np.union1d(np.arange(len(drawn)), picks)
        turns = places.astype(float)
        turns[np.searchsorted(places, picks)] = self._turns(picks, hits, skeptic)
        reading = np.argsort(turns, kind="stable")
        step = np.argsort(reading) + 1

        def read_by_step(queue: Rows) -> Rows:
            """How far into a queue the rulings reach without a gap, after each step."""
            complete = np.maximum.accumulate(step[np.searchsorted(places, queue)])
            return np.searchsorted(complete, np.arange(len(drawn) + 1), side="right")

        at_random = read_by_step(np.arange(len(drawn)))
        evidence_for = upholds[at_random]
        evidence_against = refutes[at_random] * (self._refute_risk / RISK)
        if self.uses_skeptic:
            by_skeptic = skeptic[read_by_step(picks)] * (_SKEPTIC_RISK / RISK)
            evidence_against = np.maximum(evidence_against, by_skeptic)

        verdict: Verdict = "undecided"
        end = len(drawn)
        if (decided := np.maximum(evidence_for, evidence_against) >= 1 / RISK).any():
            end = int(decided.argmax())
            verdict = "refuted" if evidence_against[end] >= 1 / RISK else "upheld"
        read = reading[:end]
        return Trace(
            verdict,
            self.order[places[read]],
            turns[read] < places[read],
            evidence_for[: end + 1],
            evidence_against[: end + 1],
        )

    def _turns(self, picks: Rows, hits: Flags, skeptic: Floats) -> Floats:
        """Return the place in the shuffle at which each disputed row is read.

        A row that is read early costs nothing once the shuffle reaches it, so a useless skeptic
        wastes few rulings.
        """
        count = np.arange(len(picks))
        chance = null_means(hits, self.allowed, self._disputes)
        # Its hit rate so far, with two imagined picks that only break even.
        hit_rate = np.maximum((np.cumsum(hits) - hits + 2 * chance) / (count + 2), chance)
        growth = rel_entr(hit_rate, chance) + rel_entr(1 - hit_rate, np.maximum(1 - chance, 1e-12))
        needed = -np.log(_SKEPTIC_RISK * skeptic[:-1].clip(1e-300))
        promising = needed < growth * _PATIENCE / self._tolerance
        turns = np.where(promising | (count < _FREE_PICKS), 0, picks)
        turns = np.maximum.accumulate(np.maximum(turns, count / _PICKS_PER_RANDOM_ROW))
        return np.minimum(turns, picks).astype(float)

    def samples(self, is_read: Flags) -> tuple[Rows, Rows]:
        """Return the start of each queue that has been read: all rows, and the disputed ones."""
        longest = int(is_read.sum())
        queues = self.order[:longest], self.order[self._disputed_places[:longest]]
        at_random, disputed = (queue[np.logical_and.accumulate(is_read[queue])] for queue in queues)
        return at_random, disputed

    def wrong_limits(self, outcomes: NDArray[Any], is_read: Flags) -> tuple[int, int]:
        """Return the fewest and the most wrong rows that the same three bets leave possible."""
        drawn, picked = (outcomes[rows] for rows in self.samples(is_read))
        fewest = lower_limit(drawn == WRONG, self.size, self._refute_stakes, self._refute_risk)
        if self.uses_skeptic:
            found = lower_limit(
                picked == WRONG, self._disputes, self._skeptic_stakes, _SKEPTIC_RISK
            )
            fewest = max(fewest, found)
        return fewest, self.size - lower_limit(drawn == RIGHT, self.size, self._uphold_stakes, RISK)
