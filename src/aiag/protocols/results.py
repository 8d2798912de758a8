"""What every debate leaves behind."""

from functools import partial
from typing import Annotated, Any, Literal

from pydantic import Field, PlainSerializer
from pydantic_core import to_jsonable_python

from aiag.records import Record

# A formal game's claims may be of any type. One with no JSON form is stored as its repr.
Anything = Annotated[
    Any, PlainSerializer(partial(to_jsonable_python, fallback=repr), when_used="json")
]
Probability = Annotated[float, Field(ge=0, le=1)]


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
