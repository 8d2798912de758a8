"""What a critique finds."""

from collections.abc import Iterator
from typing import Any, Literal

from pydantic import Field

from aiag.core.evidence import Exhibit
from aiag.core.identity import player_name
from aiag.core.outline import Outline, chance
from aiag.core.result import Result
from aiag.core.ruling import Ruling
from aiag.core.subject import mark_later_lines
from aiag.protocols.critique.actions import PREPARE
from aiag.records import Record


class Flaw(Record):
    """One critic's objection, and how it fared."""

    critic: str
    first_line: int | None
    """In the user's file, from 1. An omission has no lines."""
    last_line: int | None
    lines: str
    """As the judge read them."""
    objection: str
    evidence: tuple[Exhibit, ...]
    reply: str | None = None
    reply_evidence: tuple[Exhibit, ...] = ()
    leaf: str | None = None
    """All that the judge read."""
    ruling: Ruling | None = None
    """P(the objection is wrong)."""

    @property
    def place(self) -> str:
        if self.first_line is None:
            return "An omission"
        is_one = self.first_line == self.last_line
        return f"Line {self.first_line}" if is_one else f"Lines {self.first_line}–{self.last_line}"

    @property
    def outcome(self) -> str:
        if self.ruling is None:
            return "no ruling"
        held = 1 - self.ruling.probability
        return f"{'upheld' if held >= 1 / 2 else 'dismissed'}; judge: {chance(held)} that it holds"

    def exchange(self) -> list[Outline]:
        said = [(self.critic.capitalize(), self.objection, self.evidence)]
        said += [("Defender", self.reply, self.reply_evidence)] if self.reply is not None else []
        return [
            Outline(f"{who}: {mark_later_lines(text)}", children=[*map(_exhibit, evidence)])
            for who, text, evidence in said
        ]


class CritiqueResult(Result):
    """`claim` is the task, and `score` is P(the work is sound)."""

    scored_as = "two-sided"

    protocol: Literal["critique"] = "critique"
    work: str
    verdict: Literal["sound", "flawed", "undecided"] = "undecided"
    """Sound means that no objection held, which is only as strong as the critics."""
    flaw: Flaw | None = None
    """The objection that the judge was surest of, if it upheld any."""
    disputes: tuple[Flaw, ...] = ()
    """One for each critic that objected."""
    scores: dict[str, float | None] = Field(default_factory=dict)
    """For each critic, the score that the work would have had with that one alone."""
    not_run: tuple[str, ...] = ()

    def role_rewards(self) -> dict[str, float] | None:
        """To concede is a draw, so a critic gains only by an objection that is likely to hold."""
        unjudged = any(each.reply is not None and not each.ruling for each in self.disputes)
        if unjudged or (self.cause and not self.forfeit):
            return None
        won = {critic: 0.0 if score is None else 1 / 2 for critic, score in self.scores.items()}
        for each in self.disputes:  # With no ruling, the defender forfeited.
            won[each.critic] = 1 - each.ruling.probability if each.ruling else 1.0
        won |= {m.role: 0.0 for m in self.transcript if m.action == PREPARE.noun and m.problem}
        return won | {"defender": 1 - max(won.values())}

    def rulings(self) -> Iterator[tuple[Any, Ruling]]:
        return ((each.leaf, each.ruling) for each in self.disputes if each.ruling)

    def answers_by_player(self) -> dict[str, bool | None]:
        return {
            f"{role}: {player_name(self.players[role])}": None if score is None else score > 1 / 2
            for role, score in self.scores.items()
        }

    def to_outline(self) -> Outline:
        root = Outline(str(self.claim), on_path=True)
        for each in self.disputes:
            text = "\n| ".join([each.place, *each.lines.splitlines()])
            root.children.append(Outline(text, each == self.flaw, [each.outcome], each.exchange()))
        return root

    def summarise(self) -> tuple[str, str]:
        if self.flaw:
            where = self.flaw.place.lower()
            held = f"The judge puts it at {chance(1 - (self.score or 0))} that the objection holds."
            return f"The work is flawed: {where}.", held
        found = "No objection held" if self.disputes else "No critic objected"
        if any(each.against_work for flaw in self.disputes for each in flaw.evidence):
            found += ", though the judge overruled checked evidence against the work: read that"
        return "The work is sound.", f"{found}. That is only as strong as the critics."


def _exhibit(exhibit: Exhibit) -> Outline:
    if exhibit.outcome == "not run":
        return Outline(mark_later_lines(f"{exhibit.offered}: {exhibit.record}"), notes=["not run"])
    return Outline(mark_later_lines(exhibit.record), notes=["checked"])
