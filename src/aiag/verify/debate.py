"""The debate over committed labels: the judge's turns, and what they show about the whole table."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from aiag.errors import NoAnswerError
from aiag.verify.answers import EMPTY, Codes
from aiag.verify.betting import Floats
from aiag.verify.judges import Judge
from aiag.verify.sequential import RIGHT, UNRULED, WRONG, Flags, Rows, SequentialTest, Trace

UNRULED_STREAK = 20
_LOOK_AHEAD = 256


@dataclass(frozen=True)
class Labels:
    """One player's answers to all rows."""

    codes: Codes
    support: Floats | None = None
    """A skeptic's probability that each claimed label is right, where it gives one."""


class LabelDebate:
    """Rows with no label are wrong without a ruling, so the test is of the others alone.

    `labelled` lists those others, and `outcomes` and `is_read` follow its order.
    """

    def __init__(self, claimed: Codes, skeptic: Labels | None, tolerance: float, seed: int) -> None:
        self.claimed, self.skeptic, self.seed = claimed, skeptic, seed
        self.labelled = np.flatnonzero(claimed != EMPTY)
        self.missing = len(claimed) - len(self.labelled)
        self.disputed: Flags = np.zeros(len(claimed), bool)
        if skeptic:
            self.disputed = (
                (skeptic.codes != claimed) & (skeptic.codes != EMPTY) & (claimed != EMPTY)
            )
        allowed = math.floor(Fraction(str(tolerance)) * len(claimed)) - self.missing
        self.test = SequentialTest(self.disputed[self.labelled], allowed, seed)
        self.outcomes = np.full(len(self.labelled), RIGHT, np.int8)
        self.is_read: Flags = np.zeros(len(self.labelled), bool)
        self.rulings: dict[int, int] = {}
        self.trace = self.test.trace(self.outcomes, 0)
        self.cause: str | None = None

    @property
    def rows_read(self) -> list[int]:
        rows: list[int] = self.labelled[self.trace.rows].tolist()
        return rows

    async def play(self, judge: Judge, earlier: Mapping[int, int], max_rulings: int) -> None:
        """Ask the judge until there is a verdict, or a `cause` to stop without one."""
        for row, code in earlier.items():
            self._record(row, code)
        while True:
            horizon = min(2 * len(self.rulings) + _LOOK_AHEAD, max_rulings)
            plan = self.test.trace(self.outcomes, horizon)
            steps = np.flatnonzero(~self.is_read[plan.rows]).tolist()
            needed = self.labelled[plan.rows[steps]].tolist()
            if not needed:
                self.trace, self.cause = plan, self._why_undecided(plan, max_rulings)
                return
            # The plan takes it that the judge agrees, so it stands until the judge does not.
            for place, step in enumerate(steps):
                try:
                    self._check_streak(plan.rows[:step])
                    if self._record(needed[place], await judge.rule(needed[place:])) != RIGHT:
                        break
                except NoAnswerError as error:
                    self.trace, self.cause = self.test.trace(self.outcomes, step), str(error)
                    return

    def _check_streak(self, read: Rows) -> None:
        if (self.outcomes[read[-UNRULED_STREAK:]] == UNRULED).sum() == UNRULED_STREAK:
            raise NoAnswerError(f"the judge gave no ruling on {UNRULED_STREAK} rows in a row")

    def _record(self, row: int, code: int) -> int:
        outcome = UNRULED if code == EMPTY else RIGHT if code == self.claimed[row] else WRONG
        place = np.searchsorted(self.labelled, row)
        self.rulings[row], self.outcomes[place], self.is_read[place] = code, outcome, True
        return outcome

    def _why_undecided(self, trace: Trace, max_rulings: int) -> str | None:
        if trace.verdict != "undecided":
            return None
        if self.is_read.all():
            return "the verdict turns on the rows that have no ruling"
        return f"the judge has read the {max_rulings:,} rows that --max-rulings allows"
