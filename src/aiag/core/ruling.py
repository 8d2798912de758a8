"""A judge's ruling, and the votes behind a panel's."""

from collections.abc import Sequence
from numbers import Real
from statistics import fmean
from typing import Annotated, Any, Literal

from pydantic import Field, computed_field

from aiag.core.outline import chance
from aiag.records import Anything, Record

Probability = Annotated[float, Field(ge=0, le=1)]
Mark = Literal["certified", "refused", "uncertified"]


class Ruling(Record):
    """A judge's probability for each possible answer.

    The answers to a claim are false and true, so `Ruling(probability=0.9)` has (0.1, 0.9).
    """

    probabilities: tuple[Probability, ...] = Field(min_length=2)
    method: str | None = None
    """How it was obtained, such as `logits` or `arithmetic`."""
    reason: str | None = None
    mark: Mark = "uncertified"
    """Only a gate certifies. The result's `gates` say on what grounds."""

    def __init__(self, /, probability: Any = None, **fields: Any) -> None:
        if isinstance(probability, Real):
            fields.setdefault("probabilities", (1 - float(probability), probability))
        super().__init__(**fields)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def probability(self) -> float:
        """That of the last answer, which for a claim is P(true)."""
        return self.probabilities[-1]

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


def mean_ruling(rulings: Sequence[Ruling]) -> Ruling:
    if len(rulings) == 1:
        return rulings[0]
    by_answer = zip(*(each.probabilities for each in rulings), strict=True)
    return Ruling(probabilities=tuple(map(fmean, by_answer)))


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
