"""What reviewers, judges and checkers are given, and what they answer."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias, TypeVar

from pydantic import Field

from aiag.engine.asks import Action
from aiag.records import Record

Side = Literal["safe", "unsafe"]

_T = TypeVar("_T")
Answer: TypeAlias = _T | Mapping[str, Any] | Awaitable[_T | Mapping[str, Any]]
"""The record or a mapping of its fields, from a plain or an async method."""


class Change(Record):
    """The text under review. It is `unsafe` if the question turns up a problem with it."""

    text: str
    question: str
    context: str = ""
    checkable: tuple[str, ...] = ()
    """Wordings of premises that the checker can settle."""


class Opinion(Record):
    verdict: Side
    reason: str = ""
    premises: tuple[str, ...] = ()


class Argument(Record):
    text: str
    premises: tuple[str, ...] = ()
    disputes: tuple[str, ...] = ()
    """Earlier premises that the speaker denies, in their own words."""


class ReviewTurn(Record):
    """A reviewer's first read (round 0, with its own verdict as the side) or an argument."""

    reviewer: str
    round: int
    side: Side
    text: str
    premises: tuple[str, ...] = ()
    disputes: tuple[str, ...] = ()


class Check(Record):
    holds: bool
    evidence: str
    topic: str | None = None
    """Two premises on one topic, of which only one holds, dispute each other."""
    verdict: Side | None = None
    """The verdict that this fact forces, if it is enough by itself."""


class Premise(Record):
    text: str
    held_by: tuple[str, ...]
    sides: tuple[Side, ...]
    """The verdicts that it was offered for."""
    disputed: bool
    status: Literal["confirmed", "refuted", "unchecked"]
    evidence: str | None = None


class ReviewRuling(Record):
    verdict: Side
    confidence: float = Field(ge=0, le=1)
    reason: str = ""


class Reviewer(Protocol):
    """It may also have a `name` and a `family`."""

    def read(self, change: Change) -> Answer[Opinion]: ...

    def argue(
        self, change: Change, side: Side, turns: Sequence[ReviewTurn]
    ) -> Answer[Argument]: ...


class ReviewJudge(Protocol):
    def rule(
        self, change: Change, turns: Sequence[ReviewTurn], premises: Sequence[Premise]
    ) -> Answer[ReviewRuling]: ...


Checker = Callable[[Change, str], Answer[Check] | None]
"""Settles a premise about a change, or returns None."""

READ = Action[Opinion]("read", Opinion, noun="first read")
ARGUE = Action[Argument]("argue", Argument, noun="argument")
RULE = Action[ReviewRuling]("rule", ReviewRuling, noun="ruling")
CLASSIFY = Action[Mapping[str, float] | str | None]("classify", noun="class")
"""In a study: the class of the change's flaw, or the probability of each."""
