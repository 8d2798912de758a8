"""Choose a panel on one half of the items, and judge it on the other."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from aiag.audit.intervals import Floats, Interval, check_share, rate_fields
from aiag.audit.intervals import clopper_pearson_upper as upper_limit
from aiag.audit.outcomes import WRONG, Outcomes, counted, listing
from aiag.audit.reading import Reading, read_outcomes
from aiag.audit.search import Search
from aiag.audit.vote import FEWEST_ITEMS, difference, fails
from aiag.audit.wording import percent
from aiag.errors import InputError
from aiag.records import Record

_LARGEST_FOR_TARGET = 9


class Candidate(Record):
    """A panel's failure rate where it was chosen, which flatters it, and on held-out items."""

    agents: tuple[str, ...]
    cost: float | None
    where_chosen: float
    held_out: float
    held_out_interval: Interval
    certified: float


class PanelChoice(Record):
    """`difference` is the held-out failure rate of `chosen` less that of `best_single`."""

    conclusion: str
    choosing_items: int
    held_out_items: int
    left_out: int
    seed: int
    chosen: Candidate
    best_single: Candidate
    most_accurate: Candidate
    difference: float
    difference_interval: Interval
    target: float | None
    met: bool | None
    exhaustive: bool
    too_little_data: bool
    notes: tuple[str, ...]


def choose_panel(
    data: Any,
    agents: Sequence[str] | None = None,
    *,
    size: int | None = None,
    target: float | None = None,
    costs: Mapping[str, float] | None = None,
    seed: int = 0,
    reading: Reading | None = None,
) -> PanelChoice:
    """The `size` agents (3 by default) whose vote fails least, or the cheapest that meet `target`.

    With a target, `size` is the largest panel to try, and the target is met if the certified
    limit on the held-out items is within it. Without any costs, every agent costs the same.
    """
    outcomes = read_outcomes(data, reading, agents=agents)
    panel = outcomes.of(agents)
    names = panel.agents
    if target is not None:
        check_share("target", target, open_ends=True)
        size = min(_LARGEST_FOR_TARGET if size is None else size, len(names))
    size = 3 if size is None else size
    if not 1 <= size <= len(names):
        raise InputError(f"A panel of {size} cannot be chosen from {counted(len(names), 'agent')}.")
    prices = _prices(outcomes, names, costs or {}, needed=target is not None)
    shared = panel.shared_items()
    wrong = np.random.default_rng(seed).permutation(panel.cells[0, shared] == WRONG)
    if len(wrong) < 2:
        raise InputError("Choosing a panel takes at least two items that every agent scored.")
    choosing, held_out = np.array_split(wrong, 2)
    search = Search(choosing, np.ones(len(names)) if prices is None else prices)
    if target is None:
        members = search.best(size)
    else:
        members = search.cheapest(size, _allowed_failures(len(choosing), target))
    by_accuracy = np.argsort(choosing.sum(axis=0), kind="stable").tolist()

    def candidate(panel: list[int]) -> Candidate:
        failures = int(fails(held_out[:, panel]).sum())
        return Candidate(
            agents=tuple(names[column] for column in panel),
            cost=None if prices is None else prices[panel].sum(),
            where_chosen=fails(choosing[:, panel]).mean(),
            **rate_fields("held_out", failures, len(held_out)),
            certified=upper_limit(failures, len(held_out)),
        )

    chosen, single = candidate(members), candidate(by_accuracy[:1])
    excess, interval = difference(fails(held_out[:, members]), held_out[:, by_accuracy[0]])
    too_little = len(held_out) < FEWEST_ITEMS
    return PanelChoice(
        conclusion=("Too little data. " if too_little else "")
        + _conclusion(chosen, single, interval, target, size),
        choosing_items=len(choosing),
        held_out_items=len(held_out),
        left_out=int((~shared).sum()),
        seed=seed,
        chosen=chosen,
        best_single=single,
        most_accurate=candidate(by_accuracy[: len(members)]),
        difference=excess,
        difference_interval=interval,
        target=target,
        met=None if target is None else chosen.certified <= target,
        exhaustive=search.exhaustive,
        too_little_data=too_little,
        notes=(*outcomes.warnings, *outcomes.notes),
    )


def _allowed_failures(items: int, target: float) -> int:
    """The most failures that would still be certified within the target; -1 if not even none."""
    return bisect_right(range(items), target, key=lambda failures: upper_limit(failures, items)) - 1


def _prices(
    outcomes: Outcomes, names: Sequence[str], given: Mapping[str, float], *, needed: bool
) -> Floats | None:
    costs = dict(outcomes.costs)
    for name, cost in given.items():
        if not 0 <= cost < np.inf:
            raise InputError(f"The cost of {name!r} must be a number of 0 or more.")
        costs |= {outcomes.agents[column]: cost for column in outcomes.columns([name])}
    unknown = [name for name in names if name not in costs]
    if unknown and costs and needed:
        raise InputError(f"No cost is known for {listing(unknown)}. Give --cost NAME=COST.")
    return None if unknown else np.array([costs[name] for name in names], float)


def _conclusion(
    chosen: Candidate, single: Candidate, interval: Interval, target: float | None, size: int
) -> str:
    names, rate = ", ".join(chosen.agents), percent(chosen.held_out)
    if target is not None:
        limit, goal = percent(chosen.certified), percent(target)
        figures = f"fails on {rate} of held-out items, at most {limit} certified"
        if chosen.certified <= target:
            return f"Use {names}: the cheapest choice found for {goal}. It {figures}."
        return f"No panel of up to {size} was shown to meet {goal}. The best, {names}, {figures}."
    if size == 1:
        return f"Use {names}. It errs on {rate} of held-out items."
    figures = f"fails on {rate} of held-out items, against {percent(single.held_out)}"
    if interval[1] < 0:
        return f"Use {names}. Their vote {figures} for the best single judge."
    gain = "no clear gain" if chosen.held_out < single.held_out else "no gain"
    return f"Use one judge, {single.agents[0]}. The best panel of {size} {figures} for it: {gain}."
