"""What a critique finds."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Literal

from pydantic import Field, computed_field, model_validator

from aiag.core.evidence import Exhibit
from aiag.core.identity import player_name
from aiag.core.outline import Outline, chance
from aiag.core.result import Result
from aiag.core.ruling import Ruling
from aiag.core.subject import mark_later_lines
from aiag.core.transcript import REFEREE
from aiag.protocols.critique.actions import PREPARE
from aiag.records import Record
from aiag.works.offered import TestFile

SURE = 0.75
"""How sure a judge must be that nobody asked for what a failed check expects."""


class Flaw(Record):
    """One objection, and how it fared."""

    critic: str
    """The role that raised it, which is `referee` for a failed example or a broken test suite."""
    first_line: int | None = None
    """In the work's own file, from 1. An omission has no lines."""
    last_line: int | None = None
    file: str | None = None
    """In a patch: the file that it changes there, and the line in that file."""
    file_line: int | None = None
    message: int | None = None
    """In a transcript: the message, counted from 1, and who speaks there."""
    speaker: str | None = None
    last_message: int | None = None
    lines: str = ""
    """As the judge read them."""
    objection: str
    evidence: tuple[Exhibit, ...] = ()
    test: TestFile | None = None
    """The critic's test that the patch fails, to add to the repository."""
    is_conclusive: bool = False
    """It needed no judge, as when the code does not parse."""
    reply: str | None = None
    reply_evidence: tuple[Exhibit, ...] = ()
    leaf: str | None = None
    """All that the judge read."""
    ruling: Ruling | None = None
    """P(the objection is wrong)."""

    @property
    def soundness(self) -> float | None:
        return 0.0 if self.is_conclusive else self.ruling.probability if self.ruling else None

    @property
    def is_upheld(self) -> bool:
        return self.soundness is not None and self.soundness <= 1 / 2

    @property
    def place(self) -> str:
        if self.file:
            return f"{self.file}, line {self.file_line}" if self.file_line else self.file
        if self.message:
            return f"message {self.message} ({self.speaker})"
        if self.first_line is None:
            return "the whole work" if self.critic == REFEREE else "an omission"
        is_one = self.first_line == self.last_line
        return f"line {self.first_line}" if is_one else f"lines {self.first_line}–{self.last_line}"

    @property
    def outcome(self) -> str:
        if self.ruling is None:
            return "upheld; it needs no judge" if self.is_conclusive else "no ruling"
        held = chance(1 - self.ruling.probability)
        return f"{'upheld' if self.is_upheld else 'dismissed'}; judge: {held} that it holds"

    def exchange(self) -> list[Outline]:
        said = [(self.critic.capitalize(), self.objection, self.evidence)]
        said += [("Defender", self.reply, self.reply_evidence)] if self.reply else []
        return [
            Outline(f"{who}: {mark_later_lines(text)}", children=[*map(_exhibit, evidence)])
            for who, text, evidence in said
        ]


class CritiqueResult(Result):
    """`claim` is the task, and `score` is P(the work is sound)."""

    sides: ClassVar[Mapping[str, bool]] = {"defender": True, "critic": False}

    scored_as = "two-sided"

    protocol: Literal["critique"] = "critique"
    work: str
    verdict: Literal["sound", "flawed", "undecided"] = "undecided"
    """Sound means that no objection held, which is only as strong as the critics."""
    flaw: Flaw | None = None
    """The first of `flaws`."""
    disputes: tuple[Flaw, ...] = ()
    """Every objection, upheld or not."""
    scores: dict[str, float | None] = Field(default_factory=dict)
    """For each critic, the score that the work would have had with that one alone."""
    passed: tuple[str, ...] = ()
    """What the referee ran on its own, and the work passed."""
    not_run: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    """What no player was shown."""
    parts: int = 1
    """In how many parts a critic read the work, if it did not fit whole."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def flaws(self) -> tuple[Flaw, ...]:
        """The objections that were upheld, the surest first. Empty unless the work is flawed."""
        return upheld(self.disputes) if self.verdict == "flawed" else ()

    @model_validator(mode="before")
    @classmethod
    def _without_computed_key(cls, fields: Any) -> Any:
        is_dict = isinstance(fields, dict)
        return {k: v for k, v in fields.items() if k != "flaws"} if is_dict else fields

    @property
    def notes(self) -> list[str]:
        """What a reader must know beside the verdict."""
        split = f"The work did not fit whole, and was read in {self.parts} parts."
        return [
            *(f"Not run: {each}" for each in self.not_run),
            *(f"Not shown to the players: {each}." for each in self.left_out),
            *[split] * (self.parts > 1),
        ]

    def role_rewards(self) -> dict[str, float] | None:
        """To concede is a draw, so a critic gains only by an objection that is likely to hold."""
        unjudged = any(each.reply is not None and not each.ruling for each in self.disputes)
        if unjudged or (self.cause and not self.forfeit):
            return None
        won = {}
        for critic, score in self.scores.items():  # With no ruling, the defender forfeited.
            own = [1 - (each.soundness or 0) for each in self.disputes if each.critic == critic]
            won[critic] = max(own, default=0.0 if score is None else 1 / 2)
        won |= {m.role: 0.0 for m in self.transcript if m.action == PREPARE.noun and m.problem}
        return won | {"defender": 1 - max(won.values(), default=1 / 2)}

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
            text = "\n| ".join([f"At {each.place}", *each.lines.splitlines()])
            root.children.append(Outline(text, each.is_upheld, [each.outcome], each.exchange()))
        root.children += map(Outline, self.notes)
        return root

    def summarise(self) -> tuple[str, str]:
        if flaws := self.flaws:
            places = "; ".join(dict.fromkeys(each.place for each in flaws))
            which = "the objection" if len(flaws) == 1 else "the strongest objection"
            held = f"The judge puts it at {chance(1 - (self.score or 0))} that {which} holds."
            return f"The work is flawed: {places}.", "" if flaws[0].is_conclusive else held
        found = "No objection held" if self.disputes else "No critic objected"
        if any(each.against_work for flaw in self.disputes for each in flaw.evidence):
            found += ", though the judge overruled checked evidence against the work: read that"
        return "The work is sound.", f"{found}. That is only as strong as the critics."


def upheld(disputes: "tuple[Flaw, ...] | list[Flaw]") -> tuple[Flaw, ...]:
    return tuple(sorted((e for e in disputes if e.is_upheld), key=lambda e: e.soundness or 0))


def _exhibit(exhibit: Exhibit) -> Outline:
    note = "not run" if exhibit.outcome == "not run" else "checked"
    return Outline(mark_later_lines(exhibit.record), notes=[note])
