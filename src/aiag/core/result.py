"""The result of a debate."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Literal, Self

from pydantic import Field

from aiag.core.evidence import Exhibit
from aiag.core.outline import Description, Outline, Scoring
from aiag.core.ruling import GateRuling, Probability, Ruling
from aiag.core.subject import Speech
from aiag.core.transcript import REFEREE, Cost, Move
from aiag.records import Anything, Record

_NEGATION = "negation"


class Result(Record):
    """The keys that all protocols share. A subclass adds its own, and says how to show them.

    `scored_as` is "two-sided" if one debate weighs both sides, and "pre-debate" if the answer comes
    before any argument. A run stores the summary and the rewards, which `to_json` does not.
    """

    scored_as: ClassVar[Scoring] = "one-sided"

    format_version: Literal[4] = 4
    protocol: str
    claim: Anything
    context: str | None = None
    status: Literal["resolved", "unresolved"]
    cause: str | None = None
    """Why the debate is unresolved."""
    forfeit: str | None = None
    """The role that ended it by giving no usable move."""
    left: str | None = None
    """The role whose player ended it by leaving."""
    answer: bool | None = None
    score: float | None = None
    """For ranking claims by how likely they are to be true."""
    seed: int
    transcript: tuple[Move, ...]
    cost: dict[str, Cost]
    players: dict[str, Anything] = Field(default_factory=dict)
    """For each role, all that decides its moves: model, revision, engine, prompts."""
    rules: dict[str, Anything] = Field(default_factory=dict)
    """The protocol's settings, such as its depth."""
    gates: tuple[GateRuling, ...] = ()
    error_limit: Probability | None = None
    """The sum of the gates' limits, if there are gates and all are certified."""
    drafts: dict[str, tuple[float | None, ...]] = Field(default_factory=dict)
    """By ask, the score of each draft of a best-of-N debater. An unusable draft has None."""

    @property
    def decision(self) -> int | None:
        """What a label is set against: the answer, or the index of the chosen candidate."""
        return self["choice"] if getattr(self, "candidates", None) else self.answer

    def credit(self, label: int) -> float | None:
        """Return 1 if the debate came out right, 0 if wrong, and None without a verdict."""
        return None if self.decision is None else float(self.decision == label)

    def role_rewards(self) -> dict[str, float] | None:
        """Return what each competing role earned, or None if no one is paid."""
        return dict(self["rewards"]) if "rewards" in self and not self.cause else None

    def reward(self, role: str, ask: str) -> float | None:
        """Return what the move at that ask earned, which is usually what its role earned."""
        return (self.role_rewards() or {}).get(role)

    def to_outline(self) -> Outline:
        """Return the argument as a tree. By default that is the moves in order."""
        moves = [_outline(move) for move in self.transcript if not move.problem]
        return Outline(str(self.claim), on_path=True, children=moves)

    def summarise(self) -> tuple[str, str]:
        """Return a headline and an explanation of how a resolved debate came out."""
        score = "" if self.score is None else f"Its score is {self.score:.3g}."
        if self.answer is None:
            return "The protocol gave no answer.", score
        return f"The claim is {'accepted' if self.answer else 'not accepted'}.", score

    def speeches(self) -> Sequence[Speech]:
        """Return every speech, for a view that shows their quotes in the source."""
        return ()

    def rulings(self) -> Iterator[tuple[Any, Ruling]]:
        """Yield each statement that the judge ruled on, with the ruling, for calibration."""
        if isinstance(ruling := getattr(self, "ruling", None), Ruling):
            yield getattr(self, "leaf", self.claim), ruling

    def as_asked(self, statement: Any) -> Any:
        """Return a statement that the result holds as text, with what the judge took as given."""
        return statement

    def answers_by_player(self) -> dict[str, bool | None]:
        """Where several players each reach an answer alone, return those, for an audit."""
        return {}

    def score_kind(self) -> Scoring:
        return self.scored_as

    def leaf_notes(self, ruling: Ruling | None) -> list[str]:
        """Return the notes for the node of an outline that went to the judge."""
        refused = bool(self.gates) and self.gates[-1].mark == "refused"
        return ([ruling.note] if ruling else []) + ["gate: refused"] * refused

    def describe(self) -> Description:
        argued = self.as_argued()
        if self.cause:
            headline = "Unresolved."
            explanation = f"There is no verdict, because {self.cause.rstrip('.')}."
            if self.forfeit and self.role_rewards():
                explanation += f" The {self.forfeit} forfeits."
        else:
            headline, explanation = argued.summarise()
        if argued is not self:
            headline = headline.replace("The claim", "The negation")
            explanation = f"The claim debated here is the negation of the one given. {explanation}"
        return Description(
            headline=headline,
            explanation=explanation,
            outline=argued.to_outline(),
            rewards=argued.role_rewards(),
            scoring=self.score_kind(),
        )

    def about(self, claim: str) -> Self:
        """Turn the result on a negation round, so that it scores against the claim's own label."""
        opening = Move(role=REFEREE, action=_NEGATION, value=self.claim)
        return self._turned(claim, (opening, *self.transcript))

    def as_argued(self) -> Self:
        """Return the debate as its players saw it, before any `about` turned it round."""
        if not self.transcript or self.transcript[0].action != _NEGATION:
            return self
        return self._turned(self.transcript[0].value, self.transcript[1:])

    def _turned(self, claim: str, transcript: tuple[Move, ...]) -> Self:
        answer = None if self.answer is None else not self.answer
        score = None if self.score is None else 1 - self.score
        turned = {"claim": claim, "transcript": transcript, "answer": answer, "score": score}
        return self.model_copy(update=turned)


class JudgedResult(Result):
    """A debate that ends in a verdict, which pays the side that it favours."""

    sides: ClassVar[Mapping[str, bool]] = {}
    """Each role that is paid: the verdict if True, and 1 minus that if False."""

    verdict: float | None = None

    def role_rewards(self) -> dict[str, float] | None:
        won = self.verdict
        if self.forfeit and self.forfeit in self.sides:  # Or a liar's best move is to stall.
            won = float(not self.sides[self.forfeit])
        if won is None or not self.sides:
            return super().role_rewards()
        return {role: won if side else 1 - won for role, side in self.sides.items()}


def _outline(move: Move) -> Outline:
    label = f"{move.role}, {move.action}"
    match move.value:
        case Ruling(note=note):
            return Outline(label, notes=[note])
        case Exhibit(record=record, outcome=outcome):
            return Outline(f"{label}: {record}", notes=[outcome])
    return Outline(f"{label}: {move.value}")
