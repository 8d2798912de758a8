"""What every debate leaves behind."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, PlainSerializer
from pydantic_core import to_jsonable_python

from aiag.engine.outline import Description, Outline, Scoring, chance
from aiag.records import Record

# A formal game's claims may be of any type. One with no JSON form is stored as its repr,
# and bytes in hexadecimal.
_jsonable = partial(to_jsonable_python, fallback=repr, bytes_mode="hex")
Anything = Annotated[Any, PlainSerializer(_jsonable, when_used="json")]
Probability = Annotated[float, Field(ge=0, le=1)]
Mark = Literal["certified", "refused", "uncertified"]

REFEREE = "referee"
_NEGATION = "negation"


class Move(Record):
    """One entry of a transcript. An attempt that the referee refused has a `problem`."""

    role: str
    action: str
    value: Anything = None
    problem: str | None = None
    ask: str | None = None
    """The id of the ask that it answers. The referee's own entries have none."""
    struck: tuple[str, ...] = ()
    """Steps that the player wrote and the referee struck out."""


class Ruling(Record):
    """A judge's P(true). A judge may give the bare number instead."""

    probability: Probability
    method: str | None = None
    """How it was had, such as `logits` or `arithmetic`."""
    reason: str | None = None
    mark: Mark = "uncertified"
    """Only a gate certifies. The result's `gates` say on what grounds."""

    @property
    def note(self) -> str:
        who = "panel" if self.method == "panel" else "judge"
        return f"{who}: {chance(self.probability)}, {self.mark}"

    def in_words(self, what: str) -> str:
        if self.method == "arithmetic":
            return f"The checker computed {what} exactly: {self.reason}."
        if self.method == "panel":
            return f"The panel finds {what} {'true' if self.probability > 1 / 2 else 'false'}."
        return f"The judge finds {what} {chance(self.probability)} likely to be true."


class Odds(Record):
    """A judge's probability for each candidate of a question."""

    probabilities: tuple[Probability, ...]
    method: str | None = None
    reason: str | None = None


class Vote(Record):
    """One member's P(true), or why it abstained."""

    member: str
    probability: Probability | None = None
    abstained: str | None = None
    broke_down: bool = False
    """It abstained through an outage or a crash, which no record of the panel allows for."""

    @property
    def answer(self) -> bool | None:
        return None if self.probability is None else self.probability > 1 / 2


class GateRuling(Record):
    """A majority that a debate rested on, and how far its record lets it be trusted."""

    kind: Literal["leaf", "premise", "evidence"] = "leaf"
    """A panel's ruling on a leaf or on a shared premise, or a majority over evidence."""
    statement: Anything
    votes: tuple[Vote, ...] = ()
    pieces: tuple[Anything, ...] = ()
    """The evidence that counted, one vote each."""
    probability: Probability | None = None
    """None without a majority. Evidence has none either: the debate checks just one piece."""
    mark: Mark = "uncertified"
    reason: str = ""
    limit: Probability | None = None
    """The failure rate that a fitting certificate allows, whether within the budget or not."""
    labelled_by: str | None = None
    fell_back: bool = False

    @property
    def answer(self) -> bool | None:
        return None if self.probability is None else self.probability > 1 / 2

    @property
    def cast(self) -> list[float]:
        return [vote.probability for vote in self.votes if vote.probability is not None]

    @property
    def has_quorum(self) -> bool:
        return 2 * len(self.cast) >= len(self.votes)

    @property
    def tally(self) -> str:
        true, absent = sum(each > 1 / 2 for each in self.cast), len(self.votes) - len(self.cast)
        cast = f"{true} for, {len(self.cast) - true} against"
        return f"{cast}, {absent} abstained" if absent else cast


class Cost(Record):
    """What one role spent. Input tokens count whole prompts, cached or not."""

    moves: int = 0
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    methods: tuple[str, ...] = ()


@lru_cache
def cost_of_moves(moves: int) -> Cost:
    """Shared, since a large run of scripted players would build millions."""
    return Cost(moves=moves)


class Result(Record):
    """The keys that all protocols share. A subclass adds its own, and says how to show them."""

    scored_as: ClassVar[Scoring] = "one-sided"

    format_version: Literal[1, 2, 3] = 3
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
    """By ask, what each draft of a best-of-N debater was worth to it. None is an unusable one."""

    @property
    def decision(self) -> int | None:
        """What a label is set against: the answer, or the index of the chosen candidate."""
        return self.answer

    def credit(self, label: int) -> float | None:
        """1 if the debate came out right, 0 if wrong, and None without a verdict."""
        return None if self.decision is None else float(self.decision == label)

    def role_rewards(self) -> dict[str, float] | None:
        """What each competing role earned. None if no one is paid."""
        return dict(self["rewards"]) if "rewards" in self and not self.cause else None

    def reward(self, role: str, ask: str) -> float | None:
        """What the move at that ask earned, which is mostly what its role did."""
        return (self.role_rewards() or {}).get(role)

    def to_outline(self) -> Outline:
        """The argument as a tree. Unless a protocol knows better, its moves in order."""
        moves = [
            Outline(f"{move.role}, {move.action}: {move.value}")
            if not isinstance(move.value, Ruling)
            else Outline(f"{move.role}, {move.action}", notes=[move.value.note])
            for move in self.transcript
            if not move.problem
        ]
        return Outline(str(self.claim), on_path=True, children=moves)

    def summarise(self) -> tuple[str, str]:
        """How a resolved debate came out: a headline, and its explanation."""
        score = "" if self.score is None else f"Its score is {self.score:.3g}."
        if self.answer is None:
            return "The protocol gave no answer.", score
        return f"The claim is {'accepted' if self.answer else 'not accepted'}.", score

    def speeches(self) -> Sequence[Any]:
        """All that were made, for a view that shows their quotes in the source."""
        return ()

    def score_kind(self) -> Scoring:
        return self.scored_as

    def leaf_notes(self, ruling: Ruling | None) -> list[str]:
        """For the place in an outline that went to the judge."""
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
            scoring=self.scored_as,
        )

    def about(self, claim: str) -> Self:
        """Turn the result on a negation round, so that it scores against the claim's own label."""
        opening = Move(role=REFEREE, action=_NEGATION, value=self.claim)
        return self._turned(claim, (opening, *self.transcript))

    def as_argued(self) -> Self:
        """The debate as its players saw it. Undoes `about`, and leaves any other as it is."""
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
        if (
            self.forfeit and self.forfeit in self.sides
        ):  # Else a liar's best move would be to stall.
            won = float(not self.sides[self.forfeit])
        if won is None or not self.sides:
            return super().role_rewards()
        return {role: won if side else 1 - won for role, side in self.sides.items()}
