"""The whole audit of one panel."""

from collections.abc import Iterator, Sequence
from typing import Any

from aiag.audit import comparison, wording
from aiag.audit.gate import gate
from aiag.audit.intervals import check_confidence, check_share, rate_fields
from aiag.audit.outcomes import UNSCORED, WRONG, Outcomes, counted
from aiag.audit.pairs import pairs
from aiag.audit.reading import Reading, read_outcomes
from aiag.audit.repeats import repeats
from aiag.audit.results import Audit, BestMember, Majority, Member, MissedByAll, Slice
from aiag.audit.vote import MajorityVote, Wrong, difference, plurality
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
    panel = outcomes.of(agents)
    shared = panel.shared_items()
    wrong = panel.cells[0, shared] == WRONG
    vote = MajorityVote(wrong, confidence)

    members = _members(panel, vote)
    best = best_member(panel.agents, vote, wrong)
    most_common = None
    if panel.answers is not None and vote.size > 1:
        answers = panel.answers[0, shared]
        if (answers >= 0).any(axis=0).all():
            most_common = plurality(wrong, answers)
    groups = [
        MajorityVote(wrong[rows], confidence).record(Slice, name=name, agents=())
        for name, rows in comparison.by_group(panel, shared)
    ]
    missed = tuple(panel.items.filter(shared).filter(wrong.all(axis=1)))
    warnings = [wording.SEEDED] if seeded else []
    if shared.mean() < 0.9:
        warnings.append(wording.gaps_warning(panel.cells[0, ~shared], members, vote))
    if votes not in (None, vote.size):
        warnings.append(wording.UNOBSERVED.format(votes=votes))
    return vote.record(
        Audit,
        conclusion=wording.conclusion(vote, best, most_common),
        left_out=len(shared) - vote.items,
        agents=panel.agents,
        majority=vote.record(Majority, **vote.ceilings(vote.size)),
        plurality=most_common,
        best_member=best,
        gate=None if max_failure is None else gate(vote, max_failure, votes),
        comparison=comparison.compare(outcomes, *compare, rule) if compare else None,
        members=members,
        pairs=pairs(wrong, panel.agents),
        sizes=vote.by_size(votes),
        groups=sorted(groups, key=lambda group: -group.observed),
        families=_families(members, wrong, confidence),
        repeats=filter(None, (repeats(panel, column) for column in range(vote.size))),
        missed_by_all=MissedByAll(
            count=len(missed), items=missed, **rate_fields("share", len(missed), vote.items)
        ),
        sources=panel.sources,
        warnings=(*panel.warnings, *warnings),
        notes=(*panel.notes, *_notes(panel, len(shared) - vote.items)),
    )


def _members(panel: Outcomes, vote: MajorityVote) -> list[Member]:
    unscored = (panel.cells[0] == UNSCORED).sum(axis=0)
    return [
        Member(
            name=name,
            family=panel.families.get(name),
            errors=errors,
            unscored=gaps,
            **rate_fields("error_rate", errors, vote.items),
        )
        for name, errors, gaps in zip(panel.agents, vote.member_errors, unscored, strict=True)
    ]


def best_member(names: Sequence[str], vote: MajorityVote, wrong: Wrong) -> BestMember:
    column = int(vote.member_errors.argmin())
    excess, (_, high) = difference(vote.failed, wrong[:, column])
    # The best was picked on these same items, which flatters it: allow for every member's chance.
    _, (low, _) = difference(vote.failed, wrong[:, column], 1 - 0.05 / vote.size)
    own = rate_fields("error_rate", vote.member_errors[column], vote.items)
    return BestMember(name=names[column], difference=excess, difference_interval=(low, high), **own)


def _families(members: Sequence[Member], wrong: Wrong, confidence: float) -> list[Slice]:
    slices = []
    for family in filter(None, dict.fromkeys(member.family for member in members)):
        columns = [i for i, member in enumerate(members) if member.family == family]
        vote = MajorityVote(wrong[:, columns], confidence)
        slices.append(vote.record(Slice, name=family, agents=[members[i].name for i in columns]))
    return sorted(slices, key=lambda family: family.observed)


def _notes(outcomes: Outcomes, left_out: int) -> Iterator[str]:
    if left_out:
        yield f"Left out, as not scored for every judge: {counted(left_out, 'item')}."
    if len(outcomes.cells) > 1:
        yield "There are repeated draws. Panel figures use each judge's first."
    if len(outcomes.group_names) > comparison.MAX_GROUPS:
        yield f"There are over {comparison.MAX_GROUPS:,} groups, so none is shown."
