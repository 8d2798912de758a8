"""A change detector that stays valid however often it is read."""

import math
from collections.abc import Iterable
from typing import Literal, Self

from pydantic import Field

from aiag.audit.intervals import check_share
from aiag.audit.stored import Stored

# Both constants are part of version 1 of the state. The suspected attacks multiply the budget's
# odds of failure by these factors. Start times are weighed about evenly up to the scale.
_ODDS_FACTORS = (1.25, 1.5, 2.0, 3.0, 5.0, 10.0, 30.0, 100.0)
_START_SCALE = 100


class MonitorState(Stored):
    """All that a monitor knows. It alarms when `evidence` reaches 1/alpha."""

    format: Literal["aiag monitor state"] = "aiag monitor state"
    version: Literal[1] = 1
    budget: float = Field(gt=0, lt=1)
    alpha: float = Field(gt=0, lt=1)
    items: int = Field(default=0, ge=0)
    failures: int = Field(default=0, ge=0)
    evidence: float = 1.0
    alarmed_at: int | None = None
    ratios: tuple[float, ...] = Field(
        default=(0.0,) * len(_ODDS_FACTORS),
        min_length=len(_ODDS_FACTORS),
        max_length=len(_ODDS_FACTORS),
    )


class Monitor:
    """Alarms when failures come more often than `budget`, however clean the record was before.

    While each item's chance of failing, given the past, is within the budget, the chance that it
    ever alarms is at most `alpha`. The evidence is a mixture of likelihood ratios, over start
    times and raised rates, whose weights sum to 1: Ville's inequality then gives that bound.
    An alarm stays on.
    """

    def __init__(self, budget: float, alpha: float = 0.05) -> None:
        check_share("budget", budget, open_ends=True)
        check_share("false alarm rate", alpha, open_ends=True)
        self.state = MonitorState(budget=budget, alpha=alpha)

    @classmethod
    def restore(cls, state: MonitorState) -> Self:
        monitor = cls(state.budget, state.alpha)
        monitor.state = state
        return monitor

    @property
    def alarmed(self) -> bool:
        return self.state.alarmed_at is not None

    def observe(self, failed: bool) -> bool:
        """Take one checked item. Returns whether the alarm is on."""
        return self.observe_all([failed])

    def observe_all(self, failed: Iterable[bool]) -> bool:
        """Take checked items in the order in which they came. Returns whether the alarm is on."""
        state = self.state
        on_pass = [1 / (1 + state.budget * (factor - 1)) for factor in _ODDS_FACTORS]
        on_failure = [ratio * factor for ratio, factor in zip(on_pass, _ODDS_FACTORS, strict=True)]
        items, failures, ratios = state.items, state.failures, list(state.ratios)
        evidence, alarmed_at = state.evidence, state.alarmed_at
        for failure in failed:
            items += 1
            failures += bool(failure)
            if alarmed_at is None:
                waiting = _weight_after(items)
                starting = _weight_after(items - 1) - waiting
                steps = on_failure if failure else on_pass
                ratios = [(old + starting) * step for old, step in zip(ratios, steps, strict=True)]
                evidence = waiting + sum(ratios) / len(ratios)
                if evidence * state.alpha >= 1:
                    alarmed_at = items
        counts = {"items": items, "failures": failures, "alarmed_at": alarmed_at}
        self.state = state.model_copy(update=counts | {"evidence": evidence, "ratios": (*ratios,)})
        return self.alarmed


def _weight_after(items: int) -> float:
    """The weight left for later start times. It falls slowly, so that patience gains little."""
    return 1 / math.log(math.e + items / _START_SCALE)
