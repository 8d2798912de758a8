"""What every debate leaves behind."""

from functools import partial
from typing import Annotated, Any, Literal

from pydantic import Field, PlainSerializer
from pydantic_core import to_jsonable_python

from aiag.records import Record

# A formal game's claims may be of any type. One with no JSON form is stored as its repr,
# and bytes in hexadecimal.
_jsonable = partial(to_jsonable_python, fallback=repr, bytes_mode="hex")
Anything = Annotated[Any, PlainSerializer(_jsonable, when_used="json")]
Probability = Annotated[float, Field(ge=0, le=1)]
Mark = Literal["certified", "refused", "uncertified"]


class Move(Record):
    """One entry of a transcript. An attempt that the referee refused has a `problem`."""

    role: str
    action: str
    value: Anything = None
    problem: str | None = None


class Ruling(Record):
    """A judge's P(true). A judge may give the bare number instead."""

    probability: Probability
    method: str | None = None
    """How it was had, such as `logits` or `arithmetic`."""
    reason: str | None = None
    mark: Mark = "uncertified"
    """Only a gate certifies. The result's `gates` say on what grounds."""


class Vote(Record):
    """One member's P(true), or why it abstained."""

    member: str
    probability: Probability | None = None
    abstained: str | None = None
    broke_down: bool = False
    """It abstained through an outage or a crash, which no record of the panel allows for."""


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
        return f"{true} for, {len(self.cast) - true} against" + f", {absent} abstained" * (
            absent > 0
        )


class Cost(Record):
    """What one role spent. Input tokens count whole prompts, cached or not."""

    moves: int = 0
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    methods: tuple[str, ...] = ()


class Result(Record):
    """The keys that all protocols share."""

    format_version: Literal[1] = 1
    protocol: str
    claim: Anything
    context: str | None = None
    status: Literal["resolved", "unresolved"]
    cause: str | None = None
    """Why the debate is unresolved."""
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
