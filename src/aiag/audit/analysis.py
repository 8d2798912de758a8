"""The whole audit of one panel."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aiag.audit import comparison, wording
from aiag.audit.gate import gate
from aiag.audit.intervals import check_confidence, check_share, clopper_pearson
from aiag.audit.outcomes import UNSCORED, WRONG, Outcomes, counted
from aiag.audit.pairs import pairs
from aiag.audit.reading import Reading, read_outcomes
from aiag.audit.repeats import repeats
from aiag.audit.results import Audit, BestMember, IfIndependent, Member, MissedByAll, Slice
from aiag.audit.vote import Vote, Wrong, difference, plurality
from aiag.audit.worst_case import MAX_VOTES
from aiag.errors import InputError


def audit(
    data: Any,
    agents: Sequence[str] | None = None,
    *,
    reading: Reading | None = None,
    max_failure: float | None = None,
    votes: int | None = None,
    compare: tuple[Sequence[str], Sequence[str]] | None = None,
    rule: comparison.Rule = "any",
    confidence: float = 0.95,
    seeded: bool = False,
) -> Audit:
    """Audit the vote of `agents` (by default, all) in anything that `read_outcomes` takes.

    max_failure: add a gate on the certified failure rate.
    votes: also bound a panel of this size, whose members are like these. The gate then judges it.
    compare, rule: two lists of agents to compare, and whether any member or most must be right.
    confidence: that of the certified limits.
    seeded: the items are planted defects, which the report then warns of.
    """
    check_confidence(confidence)
    if max_failure is not None:
        check_share("highest allowed failure rate", max_failure)
        if max_failure == 1:
            raise InputError("A highest failure rate of 1 passes everything. For 1%, write 0.01.")
    if votes is not None and not 1 <= votes <= MAX_VOTES:
        raise InputError(f"The number of votes must be from 1 to {MAX_VOTES:,}.")
    if compare and not agents:
        agents = [name for side in compare for name in ([side] if isinstance(side, str) else side)]
    outcomes = read_outcomes(data, reading, agents=None if compare else agents)
    columns = outcomes.columns(agents)
    names = tuple(outcomes.agents[column] for column in columns)
    cells = outcomes.cells[0].take(columns, axis=1)
    shared = outcomes.shared_items(cells, columns)
    wrong = cells[shared] == WRONG
    vote = Vote(wrong, confidence)

    members = _members(outcomes, names, vote, (cells == UNSCORED).sum(axis=0))
    best = best_member(names, vote, wrong)
    most_common = None
    if outcomes.answers is not None and vote.size > 1:
        answers = outcomes.answers[0].take(columns, axis=1)[shared]
        if (answers >= 0).any(axis=0).all():
            most_common = plurality(wrong, answers)
    rho, if_alone = vote.correlation_interval(), vote.correlation_if_independent()
    worth, worth_if_alone = map(vote.effective_votes_interval, (rho, if_alone))
    groups = [
        Vote(wrong[rows], confidence).slice(name)
        for name, rows in comparison.by_group(outcomes, shared)
    ]
    missed = outcomes.items.filter(shared).filter(wrong.all(axis=1))
    return Audit(
        conclusion=wording.conclusion(vote, worth, best, most_common),
        items=vote.items,
        left_out=len(shared) - vote.items,
        agents=names,
        confidence=confidence,
        too_little_data=vote.too_little_data,
        error_rate=vote.error,
        error_rate_interval=vote.error_interval,
        correlation=vote.correlation,
        correlation_interval=rho,
        effective_votes=vote.effective_votes(vote.correlation),
        effective_votes_interval=worth,
        if_independent=IfIndependent(
            correlation_interval=if_alone, effective_votes_interval=worth_if_alone
        )
        if if_alone and worth_if_alone
        else None,
        majority=vote.majority(),
        plurality=most_common,
        best_member=best,
        gate=None if max_failure is None else gate(vote, max_failure, votes),
        comparison=comparison.compare(outcomes, *compare, rule) if compare else None,
        members=members,
        pairs=pairs(wrong, names),
        sizes=vote.by_size(votes),
        groups=tuple(sorted(groups, key=lambda group: -group.observed)),
        families=_families(members, wrong, confidence),
        repeats=tuple(filter(None, (repeats(outcomes, column) for column in columns))),
        missed_by_all=MissedByAll(
            count=len(missed),
            share=len(missed) / vote.items,
            share_interval=clopper_pearson(len(missed), vote.items),
            items=tuple(missed),
        ),
        sources=outcomes.sources,
        warnings=(*outcomes.warnings, *_warnings(cells, shared, members, vote, votes, seeded)),
        notes=(*outcomes.notes, *_notes(outcomes, len(shared) - vote.items)),
    )


def _members(
    outcomes: Outcomes, names: Sequence[str], vote: Vote, unscored: NDArray[np.int64]
) -> tuple[Member, ...]:
    return tuple(
        Member(
            name=name,
            family=outcomes.families.get(name),
            errors=errors,
            error_rate=errors / vote.items,
            error_rate_interval=clopper_pearson(errors, vote.items),
            unscored=gaps,
        )
        for name, errors, gaps in zip(
            names, vote.member_errors.tolist(), unscored.tolist(), strict=True
        )
    )


def best_member(names: Sequence[str], vote: Vote, wrong: Wrong) -> BestMember:
    column = int(vote.member_errors.argmin())
    excess, (_, high) = difference(vote.failed, wrong[:, column])
    # The best was picked on these same items, which flatters it: allow for every member's chance.
    _, (low, _) = difference(vote.failed, wrong[:, column], 1 - 0.05 / vote.size)
    return BestMember(
        name=names[column],
        error_rate=vote.member_errors[column] / vote.items,
        error_rate_interval=clopper_pearson(vote.member_errors[column], vote.items),
        difference=excess,
        difference_interval=(low, high),
    )


def _families(members: Sequence[Member], wrong: Wrong, confidence: float) -> tuple[Slice, ...]:
    slices = []
    for family in filter(None, dict.fromkeys(member.family for member in members)):
        columns = [i for i, member in enumerate(members) if member.family == family]
        names = tuple(members[column].name for column in columns)
        slices.append(Vote(wrong[:, columns], confidence).slice(family, names))
    return tuple(sorted(slices, key=lambda family: family.observed))


def _warnings(
    cells: NDArray[np.int8],
    shared: NDArray[np.bool_],
    members: Sequence[Member],
    vote: Vote,
    votes: int | None,
    seeded: bool,
) -> list[str]:
    warnings = [wording.SEEDED] if seeded else []
    rest = cells[~shared]
    if len(rest) > 0.1 * len(cells):
        sparsest = max(members, key=lambda member: member.unscored)
        warning = (
            f"Only {vote.items:,} of {len(cells):,} items are scored for every judge; "
            f"{sparsest.name!r} lacks {sparsest.unscored:,}."
        )
        if scored := int((rest != UNSCORED).sum()):
            warning += (
                f" On the others, {wording.percent((rest == WRONG).sum() / scored)} of the scored "
                f"answers are wrong, against {wording.percent(vote.error)} here."
            )
        warnings.append(warning)
    if votes is not None and votes != vote.size:
        warnings.append(
            f"A panel of {votes} was never observed. Its limit assumes that its members are like "
            "these, in error rate and in correlation."
        )
    return warnings


def _notes(outcomes: Outcomes, left_out: int) -> list[str]:
    notes = []
    if left_out:
        notes.append(f"Left out, as not scored for every judge: {counted(left_out, 'item')}.")
    if len(outcomes.cells) > 1:
        notes.append("There are repeated draws. Panel figures use each judge's first.")
    if len(outcomes.group_names) > comparison.MAX_GROUPS:
        notes.append(f"There are over {comparison.MAX_GROUPS:,} groups, so none is shown.")
    return notes
