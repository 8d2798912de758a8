"""The result of a review, in which a measured fact outranks every model."""

from typing import TYPE_CHECKING, Literal

from aiag.models import Usage
from aiag.records import Record
from aiag.review.findings import Finding, Verdict
from aiag.review.rehearsal.results import Observation
from aiag.review.transcript import Premise, ReviewTurn, Ruling

if TYPE_CHECKING:
    from aiag.review.exchange import Discussion

Basis = Literal["rehearsal", "checker", "opinion", "nothing"]


class Review(Record):
    verdict: Verdict
    basis: Basis
    """What decided the verdict."""
    files: tuple[str, ...]
    findings: tuple[Finding, ...] = ()
    waived: tuple[Finding, ...] = ()
    not_tried: tuple[str, ...] = ()
    runner: str | None = None
    """The command of --apply, or else the runner that was named or detected."""
    server_version: str | None = None
    observations: tuple[Observation, ...] = ()

    seats: dict[str, str] = {}
    first_reads: tuple[ReviewTurn, ...] = ()
    exchange: tuple[ReviewTurn, ...] = ()
    premises: tuple[Premise, ...] = ()
    """Those that neither side disputed."""
    disputed: tuple[Premise, ...] = ()
    ruling: Ruling | None = None
    overruled: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    cost: dict[str, Usage] = {}

    @property
    def exit_status(self) -> int:
        return {"safe": 0, "unsafe": 1, "undecided": 3}[self.verdict]


def decide_by_checks(discussion: "Discussion") -> tuple[Verdict, Basis]:
    """Without a rehearsal, the judge decides unless a checked fact stands against it."""
    forced = {check.verdict for check in discussion.checks}
    if "unsafe" in forced or "safe" in forced:
        return ("unsafe" if "unsafe" in forced else "safe"), "checker"
    if not (ruling := discussion.ruling):
        return "undecided", "nothing"
    if any(p.status == "refuted" and ruling.verdict in p.sides for p in discussion.premises):
        return "undecided", "checker"
    return ruling.verdict, "opinion"


def objection(discussion: "Discussion") -> str | None:
    """What is left of a ruling of unsafe once the premises that could be checked have been."""
    if not (ruling := discussion.ruling) or ruling.verdict == "safe":
        return None
    against = [premise for premise in discussion.premises if "unsafe" in premise.sides]
    unchecked = [premise.text for premise in against if premise.status == "unchecked"]
    if against and not unchecked:
        return None
    arguments = [turn.text for turn in discussion.turns if turn.side == "unsafe"]
    return " ".join(unchecked or arguments[-1:]) or ruling.reason or "No reason was given."


def overruled(discussion: "Discussion", verdict: Verdict, basis: Basis) -> list[str]:
    lines = [
        f'The premise "{premise.text}" is false. {premise.evidence}'
        for premise in discussion.premises
        if premise.status == "refuted"
    ]
    if basis not in {"rehearsal", "checker"}:
        return lines
    if verdict != "undecided":
        lines += [
            f"The {turn.reviewer}'s first read was {turn.side}."
            for turn in discussion.turns
            if turn.round == 0 and turn.side != verdict
        ]
    if (ruling := discussion.ruling) and ruling.verdict != verdict:
        lines.append(f"The judge ruled {ruling.verdict}, with confidence {ruling.confidence:.2f}.")
    return lines
