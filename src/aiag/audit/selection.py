"""Choose a panel and its rule on one half of the items, and judge it on the other."""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import Any, get_args

import numpy as np

from aiag.audit.certificate import TrackRecord
from aiag.audit.gate import MAX_UNDECIDED
from aiag.audit.intervals import Floats, Interval, check_share, clopper_pearson, rate_fields
from aiag.audit.intervals import clopper_pearson_upper as upper_limit
from aiag.audit.labels import commonest_answer
from aiag.audit.learning import MAX_ANSWERS, Votes, learn
from aiag.audit.outcomes import FAIL, PASS, RIGHT, UNSCORED, WRONG, Cells, Outcomes
from aiag.audit.reading import Reading, read_outcomes
from aiag.audit.rules import RuleKind, RuleStage, VotingRule
from aiag.audit.search import PanelSearch
from aiag.audit.vote import FEWEST_ITEMS, decisions, difference
from aiag.errors import InputError
from aiag.records import Record
from aiag.wording import counted, listing, percent

_LARGEST_FOR_TARGET = 9
_CASCADE_TARGET = 0.1
_TWO_ANSWERS = (
    " The input says only who was right, so this holds only if there are two possible answers."
)


class Candidate(Record):
    """A panel's failure rate where it was chosen, which flatters it, and on held-out items.

    Rates are among the items that it rules on, which are the share `coverage`. `cost` is per item.
    """

    agents: tuple[str, ...]
    cost: float | None
    where_chosen: float
    held_out: float
    held_out_interval: Interval
    certified: float
    coverage: float


class HeldOut(Record):
    """The chosen rule on held-out items. `asked` is the mean number of agents that it asked."""

    items: int
    ruled: int
    error: float | None
    error_interval: Interval | None
    coverage: float
    coverage_interval: Interval
    asked: float


class PanelChoice(Record):
    """`difference` is the held-out failure rate of `chosen` minus that of `best_single`."""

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
    held_out: HeldOut
    rule: VotingRule | None


def choose_panel(
    data: Any,
    agents: Sequence[str] | None = None,
    *,
    rule: RuleKind = "majority",
    size: int | None = None,
    target: float | None = None,
    costs: Mapping[str, float] | None = None,
    seed: int = 0,
    reading: Reading | None = None,
) -> PanelChoice:
    """Choose the `size` agents (3) whose vote fails least, or the cheapest that meet `target`.

    With a target, `size` is the largest panel to try, and the target is met if the certified
    limit on the held-out items is within it. Without any costs, every agent costs the same.

    The `rule` "weighted" gives every agent a weight instead. A "cascade" asks the cheapest first,
    and rules only where its error is certified within `target`.
    """
    outcomes = read_outcomes(data, reading, agents=agents)
    panel = outcomes.of(agents)
    names = panel.agents
    target = _CASCADE_TARGET if rule == "cascade" and target is None else target
    size = _checked_size(rule, size, target, len(names))
    prices = _prices(outcomes, names, costs or {}, needed=target is not None)
    cells, votes = panel.fill_draws(panel.cells), Votes.of(panel)
    usable = panel.labelled & ((rule == "majority") | (votes.truths >= 0))
    if (cells[0, usable] != UNSCORED).any(axis=1).sum() < 2:
        raise InputError("Choosing a panel takes at least two items with a truth and a vote.")
    choosing, held = np.array_split(np.random.default_rng(seed).permutation(usable.nonzero()[0]), 2)
    # In choosing, a missing answer is as little use as a wrong one.
    search = PanelSearch(
        cells[0, choosing] != RIGHT, np.ones(len(names)) if prices is None else prices
    )
    by_accuracy = np.argsort(search.wrong.sum(axis=0), kind="stable").tolist()
    saved: VotingRule | None
    if rule == "majority":
        allowed = None if target is None else _allowed_failures(len(choosing), target)
        members = search.best(size) if allowed is None else search.cheapest(size, allowed)
        decided, asked = decisions(cells[..., members]), np.full(len(usable), len(members))
        saved = _majority_rule([names[column] for column in members], votes.answers)
    else:
        saved = learn(votes, choosing, rule, search.prices, target)
        members = [names.index(name) for name in saved.agents]
        answers, _, (asked, *_) = zip(
            *(saved.rule_on(d[:, members]) for d in votes.votes), strict=True
        )
        decided = np.where(np.array(answers) < 0, UNSCORED, np.array(answers) != votes.truths)

    def candidate(members: list[int], decided: Cells, asked: Any = None) -> Candidate:
        before, after = (TrackRecord.over_draws(decided[:1, rows]) for rows in (choosing, held))
        spent = np.cumsum(search.prices[members])[-1 if asked is None else asked[held] - 1]
        return Candidate(
            agents=tuple(names[column] for column in members),
            cost=None if prices is None else spent.mean(),
            where_chosen=before.failures / (before.items or math.nan),
            held_out=after.failures / (after.items or math.nan),
            held_out_interval=clopper_pearson(after.failures, after.items),
            certified=TrackRecord.over_draws(decided[:, held]).certified,
            coverage=after.items / len(held),
        )

    alone, top = cells[..., by_accuracy[0]], by_accuracy[: len(members)]
    chosen, single = candidate(members, decided, asked), candidate(by_accuracy[:1], alone)
    both = held[np.minimum(decided[0, held], alone[0, held]) != UNSCORED]
    excess, interval = difference(decided[0, both] == WRONG, alone[0, both] == WRONG)
    first, every = (TrackRecord.over_draws(each[:, held]) for each in (decided[:1], decided))
    met = None
    if target is not None and rule == "cascade":
        met = every.items > 0 and clopper_pearson(every.failures, every.items)[0] <= target
    elif target is not None:
        met = chosen.certified <= target and chosen.coverage >= 1 - MAX_UNDECIDED
    too_little = len(held) < FEWEST_ITEMS
    notes = [*outcomes.warnings, *outcomes.notes]
    if len(cells) > 1:
        notes.append("There are repeated draws. Certified limits cover all; the rest, the first.")
    conclusion = _conclusion(rule, chosen, single, interval, target, size, met)
    if rule != "majority" and not votes.known:
        conclusion += _TWO_ANSWERS
    same = commonest_answer(panel, held[decided[0, held] != UNSCORED]) if first.items else None
    if same and 0 < same.error_rate <= chosen.held_out:
        conclusion += f" The choice is no better than always giving the answer {same.answer!r:.60}."
    return PanelChoice(
        conclusion=("Too little data. " if too_little else "") + conclusion,
        choosing_items=len(choosing),
        held_out_items=len(held),
        left_out=int((~usable).sum()),
        seed=seed,
        chosen=chosen,
        best_single=single,
        most_accurate=candidate(top, decisions(cells[..., top])),
        difference=excess,
        difference_interval=interval,
        target=target,
        met=met,
        exhaustive=search.exhaustive,
        too_little_data=too_little,
        notes=tuple(notes),
        held_out=HeldOut(
            items=len(held),
            ruled=first.items,
            **rate_fields("error", first.failures, first.items),
            **rate_fields("coverage", first.items, len(held)),
            asked=asked[held].mean(),
        ),
        rule=saved,
    )


def _checked_size(rule: str, size: int | None, target: float | None, agents: int) -> int:
    if rule not in get_args(RuleKind):
        raise InputError(f"The rule is one of {listing(get_args(RuleKind))}, not {rule!r}.")
    if target is not None:
        check_share("target", target, open_ends=True)
    if rule != "majority":
        if size is not None:
            raise InputError(f"A {rule} rule uses every agent. Choose them with --agents.")
        return agents
    if target is not None:
        size = min(_LARGEST_FOR_TARGET if size is None else size, agents)
    size = 3 if size is None else size
    if not 1 <= size <= agents:
        raise InputError(f"A panel of {size} cannot be chosen from {counted(agents, 'agent')}.")
    return size


def _majority_rule(agents: list[str], answers: tuple[str, ...]) -> VotingRule | None:
    """None where the answers are open, so that no rule could list them."""
    answers = (FAIL, PASS) if {*answers} <= {FAIL, PASS} else answers
    if not 2 <= len(answers) <= MAX_ANSWERS:
        return None
    stages = (RuleStage(weights=(1,) * len(agents), prior=(0,) * len(answers)),)
    return VotingRule(
        kind="majority", agents=(*agents,), answers=answers, stages=stages, threshold=0.5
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
    rule: RuleKind,
    chosen: Candidate,
    single: Candidate,
    interval: Interval,
    target: float | None,
    size: int,
    met: bool | None,
) -> str:
    names = ", ".join(chosen.agents) if rule == "majority" else f"the weighted vote of {size}"
    goal, covered = f"{100 * (target or 0):g}%", percent(chosen.coverage)
    figures = f"fails on {percent(chosen.held_out)} of held-out items"
    if rule == "cascade":
        if not chosen.coverage:
            return f"No cascade was shown to meet {goal}, so every item would go to a person."
        verdict = f"The cascade for {goal} rules" if met else f"The cascade breaks {goal}. It rules"
        return (
            f"{verdict} on {covered} of held-out items, errs on {percent(chosen.held_out)} of "
            f"those, and hands the rest to a person. The best single judge errs on "
            f"{percent(single.held_out)} of all."
        )
    if chosen.coverage < 1 - MAX_UNDECIDED:
        figures = (
            f"decides only {covered} of held-out items, and fails on {percent(chosen.held_out)}"
        )
    if target is not None:
        figures += f", at most {percent(chosen.certified)} certified"
        if met:
            best = f": the cheapest choice found for {goal}" if rule == "majority" else ""
            return f"Use {names}{best}. It {figures}."
        return f"No panel of up to {size} was shown to meet {goal}. The best, {names}, {figures}."
    if size == 1:
        return f"Use {names}. It {figures}."
    figures += f", against {percent(single.held_out)}"
    if interval[1] < 0:
        return f"Use {names}. The vote {figures} for the best single judge."
    gain = "no clear gain" if chosen.held_out < single.held_out else "no gain"
    vote = f"The best panel of {size}" if rule == "majority" else "The weighted vote"
    return f"Use one judge, {single.agents[0]}. {vote} {figures} for it: {gain}."
