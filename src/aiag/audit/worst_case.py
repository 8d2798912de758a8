"""How badly a vote can fail, knowing only its members' error rate and their correlation."""

from typing import Any

import numpy as np
from scipy.special import bdtrc

from aiag.audit.intervals import Floats, Interval, check_share
from aiag.errors import InputError, NoAnswerError
from aiag.records import Record

MAX_VOTES = 100_001
ROUNDING = 1e-9


class AttackStep(Record):
    """On this `share` of items, exactly `wrong` members err."""

    wrong: int
    share: float


class Ceiling(Record):
    """The failure rate of a majority vote, in which a tie fails."""

    votes: int
    error_rate: float
    correlation: float
    independent: float
    chernoff: float | None
    ceiling: float
    cantelli_limit: float | None
    effective_votes: float | None
    attack: tuple[AttackStep, ...]

    def meets(self, target: float) -> bool:
        return self.ceiling <= target * (1 + ROUNDING)


def ceiling(votes: int, error: float, correlation: float) -> Ceiling:
    """The exact worst case for `votes` members of this error rate and mean error correlation."""
    if not 1 <= votes <= MAX_VOTES or votes != int(votes):
        raise InputError(f"The number of votes must be a whole number from 1 to {MAX_VOTES:,}.")
    votes = int(votes)
    check_share("error rate", error)
    if not -1 <= correlation <= 1:
        raise InputError(f"The correlation must lie between -1 and 1, not {correlation:g}.")
    least = least_correlation(votes, error)
    if correlation < least - ROUNDING:
        raise InputError(
            f"No panel of {votes} with an error rate of {error:g} has a correlation of "
            f"{correlation:g}. The least possible is {least:.6g}."
        )
    both = both_wrong(error, max(correlation, least))
    shares = worst_distribution(votes, (error, error), (both, both))
    assert shares is not None
    return Ceiling(
        votes=votes,
        error_rate=error,
        correlation=correlation,
        independent=independent_failure(votes, error),
        chernoff=chernoff(votes, error),
        ceiling=failure_rate(shares),
        cantelli_limit=cantelli_limit(error, correlation),
        effective_votes=effective_votes(votes, correlation),
        attack=tuple(AttackStep(wrong=n, share=p) for n, p in enumerate(shares) if p > 1e-12),
    )


def worst_distribution(votes: int, error: Interval, both: Interval) -> Floats | None:
    """The distribution of the number of wrong members under which the vote fails most.

    Its error rate, and the chance that two given members are both wrong, lie in these intervals.
    None if no distribution does.
    """
    from highspy import Highs, HighsModelStatus  # scipy's own solver, without its slow import.

    features = moment_features(votes).T[: min(votes, 2)]
    # The solver's tolerance is absolute, so state the shares in units of the error rate.
    unit = max(error[1], 1e-12)
    counts = np.arange(votes + 1, dtype=np.int32)
    solver: Any = Highs()  # type: ignore[no-untyped-call]
    solver.silent()
    solver.setOptionValue("presolve", "off")
    solver.addVars(len(counts), np.zeros(len(counts)), np.full(len(counts), np.inf))
    solver.changeColsCost(len(counts), counts, -1.0 * (2 * counts >= votes))
    solver.addRow(1 / unit, 1 / unit, len(counts), counts, np.ones(len(counts)))
    for row, (low, high) in zip(features, (error, both), strict=False):
        solver.addRow(low * votes / unit, high * votes / unit, len(counts), counts, row * votes)
    solver.run()
    if (status := solver.getModelStatus()) == HighsModelStatus.kInfeasible:
        return None
    if status != HighsModelStatus.kOptimal:
        raise NoAnswerError(f"The worst case could not be computed: {status.name}")
    shares: Floats = (np.array(solver.getSolution().col_value) * unit).clip(0, 1)
    return shares


def worst_failure(votes: int, error: Interval, both: Interval) -> float | None:
    shares = worst_distribution(votes, error, both)
    return None if shares is None else failure_rate(shares)


def moment_features(votes: int) -> Floats:
    """For each count of wrong members: the chance that a given one is wrong, and a given two."""
    wrong = np.arange(votes + 1, dtype=float)
    return np.column_stack([wrong / votes, wrong * (wrong - 1) / max(votes * (votes - 1), 1)])


def failure_rate(distribution: Floats) -> float:
    """The weight of the counts at which at least half of the members are wrong."""
    return min(float(distribution[len(distribution) // 2 :].sum()), 1.0)


def both_wrong(error: float, correlation: float) -> float:
    return error**2 + correlation * error * (1 - error)


def least_correlation(votes: int, error: float) -> float:
    """Reached when the number of wrong members is as steady as whole numbers allow."""
    if votes == 1 or error in (0, 1):
        return -1.0
    fraction = (votes * error) % 1
    return (fraction * (1 - fraction) / (votes * error * (1 - error)) - 1) / (votes - 1)


def effective_votes(votes: int, correlation: float) -> float | None:
    """How many independent members would vote as steadily. None stands for no limit."""
    inflation = 1 + (votes - 1) * correlation
    return votes / inflation if inflation > ROUNDING else None


def chernoff(votes: int, error: float) -> float | None:
    return float((4 * error * (1 - error)) ** (votes / 2)) if error < 0.5 else None


def cantelli_limit(error: float, correlation: float) -> float | None:
    """The worst case for an endless panel. It is no bound on a finite one."""
    if error >= 0.5 or correlation < 0:
        return None
    variance = correlation * error * (1 - error)
    return variance / (variance + (0.5 - error) ** 2)


def independent_failure(votes: int, error: float) -> float:
    return float(bdtrc((votes + 1) // 2 - 1, votes, error))
