"""The whole audit of one panel."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from aiag.audit.certificate import Certificate, TrackRecord
from aiag.audit.comparison import MAX_GROUPS, Rule, by_group, compare_panels
from aiag.audit.gate import MAX_UNDECIDED, Budgets, gate
from aiag.audit.intervals import check_confidence, rate_fields
from aiag.audit.labels import commonest_answer, order_effects, pass_rate
from aiag.audit.outcomes import FAIL, PASS, UNSCORED, WRONG, Cells, Outcomes
from aiag.audit.pairs import pairs
from aiag.audit.reading import Reading, read_outcomes
from aiag.audit.repeats import repeats
from aiag.audit.results import (
    AllDraws,
    Audit,
    BestMember,
    Majority,
    Member,
    MissedByAll,
    Slice,
)
from aiag.audit.vote import MajorityVote, decisions, difference, plurality
from aiag.audit.wording import SEEDED, UNOBSERVED, conclusion, unscored_warning
from aiag.audit.worst_case import MAX_VOTES
from aiag.errors import InputError
from aiag.wording import listing


def audit(
    data: Any,
    agents: Sequence[str] | None = None,
    *,
    reading: Reading | None = None,
    max_failure: float | None = None,
    max_false_pass: float | None = None,
    max_false_fail: float | None = None,
    max_undecided: float = MAX_UNDECIDED,
    baseline: Certificate | str | Path | None = None,
    votes: int | None = None,
    compare: tuple[Sequence[str], Sequence[str]] | None = None,
    rule: Rule = "any",
    confidence: float = 0.95,
    seeded: bool = False,
) -> Audit:
    """Audit the vote of `agents` (by default, all) in anything that `read_outcomes` takes.

    max_failure, max_false_pass, max_false_fail: add a gate on that certified rate.
    max_undecided: a gate also fails if more than this share of the items got no decision.
    baseline: add a gate that fails if the vote is worse than in this certificate, beyond noise.
    votes: also bound a panel of this size, whose members are like these. The gate then judges it.
    compare, rule: two lists of agents to compare, and whether any member or most must be right.
    confidence: that of the certified limits.
    seeded: the items are planted defects, which the report then warns of.
    """
    check_confidence(confidence)
    baseline = Certificate.load(baseline) if isinstance(baseline, str | Path) else baseline
    budgets = Budgets(max_failure, max_false_pass, max_false_fail, max_undecided, votes, baseline)
    if votes is not None and not 1 <= votes <= MAX_VOTES:
        raise InputError(f"The number of votes must be from 1 to {MAX_VOTES:,}.")
    if compare and not agents:
        agents = [name for side in compare for name in ([side] if isinstance(side, str) else side)]
    outcomes = read_outcomes(data, reading, agents=None if compare else agents)
    panel = outcomes.of(agents)
    shared = panel.shared_items()
    cells = panel.cells[0]
    vote = MajorityVote(cells, confidence)
    # The pairs' time goes into NumPy's random draws, which can use a second core.
    with_pairs = ThreadPoolExecutor(1).submit(pairs, vote.wrong, panel.agents)
    decided = decisions(panel.fill_draws(panel.cells))
    voted = decided[0] != UNSCORED
    undecided = panel.items.filter(panel.labelled & ~voted)

    members = _members(panel, vote)
    best = best_member(panel.agents, vote)
    most_common = None
    if panel.answers is not None and vote.size > 1:
        answers = panel.answers[0, shared]
        if (answers >= 0).any(axis=0).all():
            most_common = plurality(vote.wrong, answers)
    commonest = commonest_answer(panel, voted)
    counted_cells = cells[voted]
    groups = [
        MajorityVote(counted_cells[rows], confidence).record(Slice, name=name, agents=())
        for name, rows in by_group(panel, voted)
    ]
    missed = tuple(panel.items.filter(shared).filter(np.asarray(vote.wrong.all(axis=1))))
    warnings = [SEEDED] if seeded else []
    if shared[panel.labelled].mean() < 0.9:
        warnings.append(unscored_warning(cells[~shared & panel.labelled], members, vote))
    if votes not in (None, vote.size):
        warnings.append(UNOBSERVED.format(votes=votes))
    if baseline and {*baseline.agents} != {*panel.agents}:
        warnings.append(f"The baseline is that of other judges: {listing(baseline.agents)}.")
    by_kind = _error_kinds(panel, decided[:1], confidence)
    result = vote.record(
        Audit,
        conclusion=conclusion(vote, best, most_common, commonest),
        left_out=len(cells) - vote.items,
        undecided=len(undecided),
        agents=panel.agents,
        majority=vote.record(Majority, **vote.ceilings(vote.size), **by_kind),
        all_draws=_all_draws(panel, decided, confidence),
        commonest_answer=commonest,
        pass_rate=pass_rate(panel),
        orders=order_effects(panel),
        plurality=most_common,
        best_member=best,
        gate=None,
        comparison=compare_panels(outcomes, *compare, rule) if compare else None,
        members=members,
        sizes=vote.by_size(votes),
        pairs=with_pairs.result(),
        groups=sorted(groups, key=lambda group: -group.observed),
        families=_families(members, cells, confidence),
        repeats=filter(None, (repeats(panel, column) for column in range(vote.size))),
        missed_by_all=MissedByAll(
            count=len(missed), items=missed, **rate_fields("share", len(missed), len(vote.wrong))
        ),
        sources=panel.sources,
        warnings=(*panel.warnings, *warnings),
        notes=(*panel.notes, *_notes(panel, undecided)),
    )
    return result.model_copy(update={"gate": gate(result, panel, decided, budgets)})


def _error_kinds(panel: Outcomes, decided: Cells, confidence: float) -> dict[str, Any]:
    kinds = {"false_pass": panel.items_with_truth(FAIL), "false_fail": panel.items_with_truth(PASS)}
    return {
        name: None if items is None else TrackRecord.over_draws(decided[:, items], confidence)
        for name, items in kinds.items()
    }


def _all_draws(panel: Outcomes, decided: Cells, confidence: float) -> AllDraws | None:
    if len(decided) == 1:
        return None
    draws, failures = (decided != UNSCORED).sum(axis=0), decided == WRONG
    return AllDraws(
        failures=failures.sum(axis=1).tolist(),
        observed=(failures.sum(axis=0)[draws > 0] / draws[draws > 0]).mean(),
        overall=TrackRecord.over_draws(decided, confidence),
        **_error_kinds(panel, decided, confidence),
    )


def _members(panel: Outcomes, vote: MajorityVote) -> list[Member]:
    unscored = (panel.cells[0, panel.labelled] == UNSCORED).sum(axis=0)
    return [
        Member(
            name=name,
            family=panel.families.get(name),
            errors=errors,
            unscored=gaps,
            **rate_fields("error_rate", errors, vote.scored_by_all),
        )
        for name, errors, gaps in zip(panel.agents, vote.member_errors, unscored, strict=True)
    ]


def best_member(names: Sequence[str], vote: MajorityVote) -> BestMember:
    column = int(vote.member_errors.argmin())
    excess, (_, high) = difference(vote.failed, vote.wrong[:, column])
    # The best was picked on these same items, which flatters it: allow for every member's chance.
    _, (low, _) = difference(vote.failed, vote.wrong[:, column], 1 - 0.05 / vote.size)
    own = rate_fields("error_rate", vote.member_errors[column], vote.scored_by_all)
    return BestMember(name=names[column], difference=excess, difference_interval=(low, high), **own)


def _families(members: Sequence[Member], cells: Cells, confidence: float) -> list[Slice]:
    slices = []
    for family in filter(None, dict.fromkeys(member.family for member in members)):
        columns = [i for i, member in enumerate(members) if member.family == family]
        vote = MajorityVote(cells[:, columns], confidence)
        slices.append(vote.record(Slice, name=family, agents=[members[i].name for i in columns]))
    return sorted(slices, key=lambda family: family.observed)


def _notes(outcomes: Outcomes, undecided: pl.Series) -> Iterator[str]:
    if len(undecided):
        yield f"No decision, as under half of the judges voted: {listing(undecided, 5)}."
    if len(outcomes.cells) > 1:
        yield "There are repeated draws. Gates answer for all; other figures use the first."
    if len(outcomes.group_names) > MAX_GROUPS:
        yield f"There are over {MAX_GROUPS:,} groups, so none is shown."
