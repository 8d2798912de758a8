"""What reviewers, judges and checkers are given, and what they answer."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias, TypeVar

from pydantic import computed_field

from aiag.core import ruling
from aiag.records import Record

if TYPE_CHECKING:
    from aiag.subjects import Change

Side = Literal["safe", "unsafe"]

_T = TypeVar("_T")
Answer: TypeAlias = _T | Mapping[str, Any] | Awaitable[_T | Mapping[str, Any]]
"""The record or a mapping of its fields, from a plain or an async method."""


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


class Ruling(ruling.Ruling):
    """A ruling on a change, whose answers are unsafe and safe: `Ruling(verdict, confidence)`."""

    verdict: Side
    reason: str = ""

    def __init__(
        self, /, verdict: Any = None, confidence: Any = None, reason: Any = "", **fields: Any
    ) -> None:
        if isinstance(confidence, Real):
            sure = float(confidence)
            fields["probabilities"] = (1 - sure, sure) if verdict == "safe" else (sure, 1 - sure)
        super().__init__(verdict=verdict, reason=reason, **fields)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def confidence(self) -> float:
        return self.probabilities[self.verdict == "safe"]


class Reviewer(Protocol):
    """It may also have a `name` and a `family`."""

    def read(self, change: "Change") -> Answer[Opinion]: ...

    def argue(
        self, change: "Change", side: Side, turns: Sequence[ReviewTurn]
    ) -> Answer[Argument]: ...


class ReviewJudge(Protocol):
    def rule(
        self, change: "Change", turns: Sequence[ReviewTurn], premises: Sequence[Premise]
    ) -> Answer[Ruling]: ...


Checker = Callable[["Change", str], Answer[Check] | None]
"""Settles a premise about a change, or returns None."""
