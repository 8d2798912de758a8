"""From labelled leaves to a certificate, and to outcomes for a monitor."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from aiag.audit import Certificate, TrackRecord
from aiag.audit.intervals import check_confidence, check_share
from aiag.core.identity import names_in, player_name
from aiag.core.result import Result
from aiag.errors import InputError
from aiag.games.combiners import majority
from aiag.records import Record
from aiag.runs.calibration.leaves import Ballot, Sample, sample
from aiag.runs.calibration.sheet import Label

Labels = Mapping[str, Label | bool | None]


class MemberRecord(Record):
    name: str
    voted: int
    wrong: int


class Calibration(Record):
    certificate: Certificate
    max_failure: float | None
    certifies_true: bool | None
    """Whether the gate would let a ruling of true stand. That rests on the false leaves."""
    certifies_false: bool | None
    clean_leaves_needed: int | None
    """The fewest leaves on one side, none of them failed, that would meet the budget."""
    members: tuple[MemberRecord, ...]
    debates: int
    leaves: int
    """One for each claim that came to a vote."""
    ties: int
    blank: int
    """Left blank above the last label. Each is counted as a failure."""
    missing: int
    """Belong above the last label, but are not among the labels, and are left out."""
    unknown_ids: int


def calibrate(
    results: Iterable[Result],
    labels: Labels,
    *,
    labelled_by: str | None = None,
    max_failure: float | None = None,
    confidence: float = 0.95,
    evidence: bool = False,
    sources: Sequence[str] = (),
) -> Calibration:
    """Certify the judge of these debates, or with `evidence` their majorities over evidence.

    `labels` says of leaves' ids whether they are true. A tie is a failure. So is a blank above
    the sheet's last label, or leaving out the hard leaves would flatter the judge.
    """
    check_confidence(confidence)
    if max_failure is not None:
        check_share("failure budget", max_failure, open_ends=True)
    drawn, read = sample(results, evidence), _as_labels(labels)
    reached = _up_to_last_label(drawn.shuffled(), read)
    ballots = [ballot for ballot in reached if ballot.leaf.id in read]
    outcomes = [(_ruling(ballot, read), read[ballot.leaf.id].true) for ballot in ballots]

    def track(truths: tuple[bool, ...]) -> TrackRecord:
        failed = [
            ruling is None or ruling != truth
            for ruling, truth in outcomes
            # A blank goes to the side on which the ruling would be wrong.
            if truth in truths or (truth is None and truths != (ruling,))
        ]
        return TrackRecord.of(sum(failed), len(failed), confidence)

    labellers = _labellers(drawn, ballots, read, labelled_by)
    if "" in labellers:
        raise InputError("say who labelled: fill the labelled_by column, or give --labelled-by")
    members = tuple(_members(ballots, read))
    judge = "majority over evidence" if evidence else player_name(drawn.players["judge"])
    certificate = Certificate(
        agents=tuple(member.name for member in members) or (judge,),
        confidence=confidence,
        overall=track((False, True)),
        false_leaves=track((False,)),
        true_leaves=track((True,)),
        players=drawn.players,
        labelled_by=", ".join(sorted(labellers)),
        sources=tuple(sources),
    )
    needed = math.ceil(math.log(1 - confidence, 1 - max_failure)) if max_failure else None
    return Calibration(
        certificate=certificate,
        max_failure=max_failure,
        certifies_true=certificate.limit(True) <= max_failure if max_failure else None,
        certifies_false=certificate.limit(False) <= max_failure if max_failure else None,
        clean_leaves_needed=needed,
        members=members,
        debates=drawn.debates,
        leaves=len(drawn.ballots),
        ties=sum(not evidence and ballot.gate.answer is None for ballot in ballots),
        blank=sum(not _is_labelled(ballot, read) for ballot in ballots),
        missing=len(reached) - len(ballots),
        unknown_ids=len(read.keys() - {row.id for ballot in drawn.ballots for row in ballot.rows}),
    )


def checked_outcomes(
    results: Iterable[Result],
    labels: Labels,
    *,
    labelled_by: str | None = None,
    evidence: bool = False,
) -> list[tuple[str, bool]]:
    """Return each false leaf's id and whether its vote failed, in order, for a monitor.

    True leaves are left out. A liar gains nothing there, and could hide an attack among them.
    """
    drawn, read = sample(results, evidence), _as_labels(labels)
    _labellers(drawn, _up_to_last_label(drawn.ballots, read), read, labelled_by)
    return [
        (f"{ballot.leaf.id}/{ballot.seed}", _ruling(ballot, read) is not False)
        for ballot in drawn.ballots
        if _is_labelled(ballot, read) and not read[ballot.leaf.id].true
    ]


def _as_labels(labels: Labels) -> dict[str, Label]:
    return {
        leaf: label if isinstance(label, Label) else Label(true=label)
        for leaf, label in labels.items()
    }


def _is_labelled(ballot: Ballot, labels: Mapping[str, Label]) -> bool:
    return all(labels.get(row.id, Label()).true is not None for row in ballot.rows)


def _up_to_last_label(ballots: list[Ballot], labels: Mapping[str, Label]) -> list[Ballot]:
    labelled = [index for index, ballot in enumerate(ballots) if _is_labelled(ballot, labels)]
    if labelled:
        return ballots[: labelled[-1] + 1]
    if any(ballot.leaf.id in labels for ballot in ballots):
        raise InputError("no leaf is labelled yet: fill the label column with true or false")
    raise InputError(
        "no id among the labels is a leaf of these debates: is it another run's sheet?"
    )


def _ruling(ballot: Ballot, labels: Mapping[str, Label]) -> bool | None:
    """Return the vote's answer, or None for a tie or for evidence that is not all labelled."""
    if not ballot.pieces:
        return ballot.gate.answer
    bits = [labels.get(piece.id, Label()).true for piece in ballot.pieces]
    return None if None in bits else majority(tuple(map(bool, bits)))


def _members(ballots: list[Ballot], labels: Mapping[str, Label]) -> Iterator[MemberRecord]:
    errors: dict[str, list[bool]] = {}
    for ballot in ballots:
        truth = labels[ballot.leaf.id].true
        for vote in ballot.gate.votes:
            wrong = errors.setdefault(vote.member, [])
            if vote.probability is not None and truth is not None:
                wrong.append((vote.probability > 1 / 2) != truth)
    for name, wrong in errors.items():
        yield MemberRecord(name=name, voted=len(wrong), wrong=sum(wrong))


def _labellers(
    drawn: Sample, ballots: list[Ballot], labels: Mapping[str, Label], default: str | None
) -> set[str]:
    """Return who labelled these ballots ("" if unnamed). Refuse the judge's own models."""
    used = [labels.get(row.id, Label()) for ballot in ballots for row in ballot.rows]
    names = {label.by or default or "" for label in used if label.true is not None}
    judged = not any(ballot.pieces for ballot in ballots)  # The judge has no vote on evidence.
    # A panel, or a checker with a model behind it, is named after all who are in it.
    parts = {part for name in names for part in re.split("panel of |, then |, ", name)}
    if judged and (own := parts & set(names_in(drawn.players["judge"], "model"))):
        raise InputError(f"{min(own)} is a judge here, and its labels would hide its own errors")
    return names
